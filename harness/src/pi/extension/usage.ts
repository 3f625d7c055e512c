// Installed by `zellij-subagents setup`, which overwrites it. What a pi session has used.

import type { Usage } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Row } from "./bridge.ts";

/** A tool's own usage is left out: a subagent's is on its row. */
export function usageOf(entry: SessionEntry): Usage | undefined {
  if (entry.type !== "message") return "usage" in entry ? entry.usage : undefined;
  return entry.message.role === "assistant" ? entry.message.usage : undefined;
}

export function addUsage(row: Row, usage: Usage): void {
  if (!usage.totalTokens) return;
  row.tokens ??= { input: 0, output: 0, cache_read: 0, cache_write: 0 };
  row.tokens.input += usage.input;
  row.tokens.output += usage.output;
  row.tokens.cache_read += usage.cacheRead;
  row.tokens.cache_write += usage.cacheWrite;
  row.cost_usd = (row.cost_usd ?? 0) + usage.cost.total || undefined;
}

/** Counts the whole session, with its earlier runs and its compactions. */
export function recount(row: Row, session: ExtensionContext["sessionManager"]): void {
  Object.assign(row, { tokens: undefined, cost_usd: undefined });
  const began = session.getHeader()?.timestamp ?? "";
  for (const entry of session.getEntries()) {
    // A fork begins with copies of older entries, which their own session has counted.
    const usage = entry.timestamp >= began && usageOf(entry);
    if (usage) addUsage(row, usage);
  }
}
