// Installed by `zellij-subagents setup`, which overwrites it. Reads the progress of pi's
// bundled `subagent` example. A child's messages go to a private file, never to the bridge.

import { createHash } from "node:crypto";
import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Message } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type Row, type Status, type Tool, withTool } from "./bridge.ts";
import { type Calls, Children } from "./nesting.ts";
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
  /** The ids of its own `subagent` calls. */
  calls: Set<string>;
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

/** Applies a change and reports the result. */
export type Report = (change: () => void) => void;

export function followSubagents(pi: ExtensionAPI, report: Report): Progress {
  const progress = new Progress();
  const children = new Children((read) => report(() => progress.takeNested(read())));
  const open = new Set<string>();
  pi.on("tool_execution_start", ({ toolCallId, toolName }) => {
    if (toolName !== "subagent") return;
    open.add(toolCallId);
    report(() => children.listen(progress.records));
  });
  pi.on("tool_execution_update", ({ toolCallId, toolName, partialResult }) => {
    if (toolName === "subagent") report(() => progress.update(toolCallId, partialResult?.details));
  });
  pi.on("tool_execution_end", ({ toolCallId, result, isError }, { signal }) => {
    if (!open.delete(toolCallId)) return;
    const failure = signal?.aborted ? "cancelled" : "failed";
    report(() => progress.finish(toolCallId, result?.details, isError ? failure : "done"));
    if (open.size === 0) report(() => children.close());
  });
  pi.on("session_shutdown", () => report(() => children.close()));
  return progress;
}

class Progress {
  /** The folder for the children's messages. */
  records?: string;
  readonly #children = new Map<string, Child>();
  readonly #nested = new Map<string, Row[]>();

  calls(): Calls {
    const calls: Calls = {};
    for (const child of this.#children.values()) {
      calls[child.call] = [...(calls[child.call] ?? []), child.row, ...this.#below(child)];
    }
    return calls;
  }

  takeNested(calls: Calls): void {
    for (const [call, rows] of Object.entries(calls)) {
      this.#nested.set(
        call,
        rows.filter(({ id }) => typeof id === "string"),
      );
    }
  }

  forgetEnded(): void {
    for (const [id, { row, calls }] of this.#children) {
      if (isLive(row)) continue;
      this.#children.delete(id);
      for (const call of calls) this.#nested.delete(call);
    }
  }

  update(call: string, details: { mode?: string; results?: Result[] } | undefined): void {
    // Another extension's tool of the same name has another shape, and tells us nothing.
    if (!["single", "parallel", "chain"].includes(details?.mode ?? "")) return;
    for (const [index, result] of (details?.results ?? []).entries()) {
      const id = `${call.slice(0, 100)}:${index}`;
      const child = this.#children.get(id) ?? {
        call,
        read: 0,
        calls: new Set(),
        row: { id, status: "idle" },
      };
      this.#read(child, result);
      this.#children.set(id, child);
    }
  }

  /** The example's children cannot outlive its call. */
  finish(call: string, details: Parameters<Progress["update"]>[1], status: Status): void {
    this.update(call, details);
    for (const child of this.#children.values()) {
      if (child.call === call && isLive(child.row)) child.row.status = status;
    }
  }

  /** A call whose id two children have used could be either's, and is left out. */
  #below(child: Child): Row[] {
    const all = [...this.#children.values()];
    const own = [...child.calls].filter((id) =>
      all.every((it) => it === child || !it.calls.has(id)),
    );
    const prefix = createHash("sha256").update(child.row.id).digest("hex").slice(0, 8);
    const ending = child.row.status === "cancelled" ? "cancelled" : "lost";
    return own
      .flatMap((call) => this.#nested.get(call) ?? [])
      .map((row) => ({
        ...row,
        id: `${prefix}/${row.id}`,
        parent: row.parent ? `${prefix}/${row.parent}` : child.row.id,
        status: isLive(row) && !isLive(child.row) ? ending : row.status,
      }));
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
      activity: label(result.task, HEADLINE_LENGTH),
      reason: status === "failed" ? label(result.errorMessage || result.stderr) : undefined,
      model: result.model,
      record: this.#record(child.row.id, fresh) ?? child.row.record,
      tools: fresh.reduce(toolsAfter, child.row.tools ?? []),
    };
    for (const { id, name } of child.row.tools ?? []) if (name === "subagent") child.calls.add(id);
    if (!usage.input && !usage.output) return;
    const { input, output, cacheRead: cache_read, cacheWrite: cache_write } = usage;
    child.row.tokens = { input, output, cache_read, cache_write };
    child.row.context = usage.contextTokens || undefined;
    child.row.cost_usd = usage.cost || undefined;
  }

  #record(id: string, messages: Message[]): string | undefined {
    if (!this.records) return undefined;
    const file = join(this.records, `${id.replace(/[^\w-]/g, "-")}.jsonl`);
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
