// Installed by `zellij-subagents setup`, which overwrites it. Reads the progress of pi's
// bundled `subagent` example. A child's messages go to a private file, never to the bridge.

import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Message } from "@earendil-works/pi-ai";
import { type Row, type Status, type Tool, withTool } from "./bridge.ts";
import { label } from "./published.ts";

interface Result {
  agent: string;
  task: string;
  /** Absent before pi 1. */
  status?: string;
  stopReason?: string;
  errorMessage?: string;
  stderr?: string;
  model?: string;
  messages: Message[];
  usage: Record<"input" | "output" | "cacheRead" | "cacheWrite" | "cost" | "contextTokens", number>;
}

interface Child {
  call: string;
  row: Row;
  /** How many of its messages have been read. */
  read: number;
}

/** A task is a prompt. Its first words tell one child from another, and no more is sent. */
const HEADLINE_LENGTH = 80;

const STATUSES: Record<string, Status> = {
  pending: "idle",
  running: "running",
  completed: "done",
  stop: "done",
  length: "done",
  failed: "failed",
  error: "failed",
  aborted: "cancelled",
};

/** What tells one call from another. The rest may be a prompt or a whole file. */
export function mainArguments(input: Record<string, unknown> | undefined): unknown {
  return {
    command: label(input?.command),
    pattern: label(input?.pattern),
    path: label(input?.path),
  };
}

function isLive({ status }: Row): boolean {
  return status === "running" || status === "idle";
}

function toolsAfter(tools: Tool[], message: Message): Tool[] {
  if (message.role === "toolResult") {
    const state = message.isError ? "failed" : "done";
    return tools.map((tool) => (tool.id === message.toolCallId ? { ...tool, state } : tool));
  }
  const calls =
    message.role === "assistant" ? message.content.filter((p) => p.type === "toolCall") : [];
  return calls.reduce(
    (all, { id, name, arguments: input }) =>
      withTool(all, { id, name, input: mainArguments(input), state: "running" }),
    tools,
  );
}

export class Progress {
  readonly #children = new Map<string, Child>();
  #records?: string;

  /** A session that pi does not keep leaves no record of its children either. */
  keepRecordsBeside(sessionFile: string | undefined): void {
    this.#records = sessionFile && join(sessionFile.replace(/\.jsonl$/, ""), "subagents");
  }

  rows(): Row[] {
    return [...this.#children.values()].map(({ row }) => row);
  }

  forgetEnded(): void {
    for (const [id, { row }] of this.#children) if (!isLive(row)) this.#children.delete(id);
  }

  update(call: string, details: { mode?: string; results?: Result[] } | undefined): void {
    // Another extension's tool of the same name has another shape, and tells us nothing.
    if (!["single", "parallel", "chain"].includes(details?.mode ?? "")) return;
    for (const [index, result] of (details?.results ?? []).entries()) {
      const id = `${call.slice(0, 200)}:${index}`;
      const child = this.#children.get(id) ?? { call, read: 0, row: { id, status: "idle" } };
      this.#read(child, result);
      this.#children.set(id, child);
    }
  }

  /** The example's children cannot outlive its call. */
  finish(call: string, details: Parameters<Progress["update"]>[1], failed: boolean): void {
    this.update(call, details);
    for (const child of this.#children.values()) {
      if (child.call === call && isLive(child.row)) child.row.status = failed ? "failed" : "done";
    }
  }

  #read(child: Child, result: Result): void {
    const { usage } = result;
    const fresh = result.messages.slice(child.read);
    const status = STATUSES[result.status ?? result.stopReason ?? ""] ?? "running";
    child.read = result.messages.length;
    child.row = {
      id: child.row.id,
      status,
      name: label(result.agent),
      activity: label(result.task)?.slice(0, HEADLINE_LENGTH),
      reason: status === "failed" ? label(result.errorMessage || result.stderr) : undefined,
      model: result.model,
      record: this.#record(child.row.id, fresh) ?? child.row.record,
      tools: fresh.reduce(toolsAfter, child.row.tools ?? []),
    };
    if (!usage.contextTokens) return;
    const { input, output, cacheRead: cache_read, cacheWrite: cache_write } = usage;
    child.row.tokens = { input, output, cache_read, cache_write };
    child.row.context = usage.contextTokens;
    child.row.cost_usd = usage.cost || undefined;
  }

  #record(id: string, messages: Message[]): string | undefined {
    if (!this.#records) return undefined;
    const file = join(this.#records, `${id.replace(/[^\w-]/g, "-")}.jsonl`);
    try {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      appendFileSync(file, messages.map((message) => `${JSON.stringify(message)}\n`).join(""), {
        mode: 0o600,
      });
      return file;
    } catch {
      return undefined;
    }
  }
}
