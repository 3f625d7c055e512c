// Installed by `zellij-subagents setup`, which overwrites it. Reads the progress of pi's
// bundled `subagent` example, and passes orders to its children. A child's messages go to a private
// file, never to the bridge.

import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Message } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Order, Receipt, Row, Settle, Status } from "./bridge.ts";
import { endedWrites, headline, keep, toolsAfter } from "./messages.ts";
import { type Below, type Calls, Children, type Link, markOf } from "./nesting.ts";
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

type Details = { mode?: string; runId?: string; results?: Result[] } | undefined;

interface Child {
  call: string;
  row: Row;
  /** How many of its messages have been read. */
  read: number;
  /** The ids of its own `subagent` calls. */
  calls: Set<string>;
  /** Known once it has begun. */
  mark?: string;
  /** It has taken a cancel. */
  stopped?: { notice?: string };
}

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

function isLive({ status }: Row): boolean {
  return status === "running" || status === "idle";
}

/** Begins the ids of the rows below a child. */
function prefixOf({ row }: Child): string {
  return `${createHash("sha256").update(row.id).digest("hex").slice(0, 8)}/`;
}

/** Applies a change and reports the result. */
export type Report = (change: () => void) => void;

export function followSubagents(pi: ExtensionAPI, report: Report): Progress {
  const children = new Children((read) => report(() => progress.takeNested(read())));
  const progress: Progress = new Progress(children.links);
  const open = new Set<string>();
  pi.on("tool_execution_start", ({ toolCallId, toolName }) => {
    if (toolName !== "subagent") return;
    open.add(toolCallId);
    report(() => children.listen(progress.records));
  });
  pi.on("tool_execution_update", ({ toolCallId, toolName, partialResult }) => {
    if (toolName === "subagent") report(() => progress.update(toolCallId, partialResult?.details));
  });
  pi.on("tool_result", ({ toolCallId, content, details }) => {
    if (!open.has(toolCallId)) return;
    report(() => progress.update(toolCallId, details as Details));
    const notices = progress.notices(toolCallId).map((text) => ({ type: "text", text }) as const);
    return notices.length > 0 ? { content: [...content, ...notices] } : undefined;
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
  readonly #writes: NonNullable<Below["writes"]> = [];
  readonly #links: ReadonlySet<Link>;
  /** Orders whose child has not begun. */
  readonly #held: { order: Order; settle: Settle }[] = [];

  constructor(links: ReadonlySet<Link>) {
    this.#links = links;
  }

  /** For a child, or for an agent below one. */
  pass(order: Order, settle: Settle): void {
    const [id, all] = [order.agent ?? "", [...this.#children.values()]];
    const child = this.#children.get(id) ?? all.find((it) => id.startsWith(prefixOf(it)));
    const [link, ...others] = [...this.#links].filter(({ mark }) => mark && mark === child?.mark);
    if (!child || !isLive(child.row)) {
      settle("Expired");
    } else if (!link) {
      this.#held.push({ order, settle });
    } else if (others.length > 0 || all.some((it) => it !== child && it.mark === child.mark)) {
      settle({ Refused: "It cannot be told from another child with the same task." });
    } else if (id !== child.row.id) {
      link.send({ ...order, agent: id.slice(prefixOf(child).length) }, settle);
    } else {
      link.send({ ...order, agent: null }, (receipt: Receipt) => {
        if (order.order === "cancel" && receipt === "Delivered") child.stopped ??= order;
        settle(receipt);
      });
    }
  }

  /** What the model that made this call is to be told of the children that were stopped. */
  notices(call: string): string[] {
    const all = [...this.#children.values()];
    const cancelled = all.filter((it) => it.call === call && it.row.status === "cancelled");
    return cancelled.flatMap(({ stopped, row }) =>
      stopped?.notice ? [`${stopped.notice} Its task began: ${row.activity}`] : [],
    );
  }

  #passHeld(): void {
    for (const { order, settle } of this.#held.splice(0)) this.pass(order, settle);
  }

  calls(): Calls {
    const calls: Calls = {};
    for (const child of this.#children.values()) {
      calls[child.call] = [...(calls[child.call] ?? []), child.row, ...this.#below(child)];
    }
    return calls;
  }

  takeWrites(): NonNullable<Below["writes"]> {
    return this.#writes.splice(0);
  }

  takeNested({ calls = {}, writes = [] }: Below): void {
    for (const [call, { agent, wrote }] of writes) {
      const [child, ...others] = [...this.#children.values()].filter((it) => it.calls.has(call));
      if (!child || others.length > 0) continue;
      this.#writes.push([child.call, { agent: prefixOf(child) + agent, wrote }]);
    }
    for (const [call, rows] of Object.entries(calls)) {
      this.#nested.set(
        call,
        rows.filter(({ id }) => typeof id === "string"),
      );
    }
    this.#passHeld();
  }

  forgetEnded(): void {
    for (const [id, { row, calls }] of this.#children) {
      if (isLive(row)) continue;
      this.#children.delete(id);
      for (const call of calls) this.#nested.delete(call);
    }
  }

  update(call: string, details: Details): void {
    // Another extension's tool of the same name has another shape, and tells us nothing.
    if (!["single", "parallel", "chain"].includes(details?.mode ?? "")) return;
    // That of `pi-subagents` has these modes too.
    if (details?.runId) return;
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
    this.#passHeld();
  }

  /** The example's children cannot outlive its call. */
  finish(call: string, details: Details, status: Status): void {
    this.update(call, details);
    for (const child of this.#children.values()) {
      if (child.call === call && isLive(child.row)) child.row.status = status;
    }
    this.#passHeld();
  }

  /** A call whose id two children have used could be either's, and is left out. */
  #below(child: Child): Row[] {
    const all = [...this.#children.values()];
    const own = [...child.calls].filter((id) =>
      all.every((it) => it === child || !it.calls.has(id)),
    );
    const prefix = prefixOf(child);
    const ending = child.row.status === "cancelled" ? "cancelled" : "lost";
    return own
      .flatMap((call) => this.#nested.get(call) ?? [])
      .map((row) => ({
        ...row,
        id: prefix + row.id,
        parent: row.parent ? prefix + row.parent : child.row.id,
        status: isLive(row) && !isLive(child.row) ? ending : row.status,
      }));
  }

  #read(child: Child, result: Result): void {
    const { usage } = result;
    const fresh = result.messages.slice(child.read);
    const told = STATUSES[result.status ?? result.stopReason ?? ""] ?? "running";
    // A request that is aborted before it is sent ends as an error.
    const status = child.stopped && told === "failed" ? "cancelled" : told;
    child.mark ??= result.messages[0] && markOf(result.messages[0]);
    child.read = result.messages.length;
    for (const wrote of fresh.flatMap((message) => endedWrites(message, result.messages))) {
      this.#writes.push([child.call, { agent: child.row.id, wrote }]);
    }
    child.row = {
      id: child.row.id,
      status,
      name: label(result.agent),
      activity: headline(result.task),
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
    return (
      this.records && keep(join(this.records, `${id.replace(/[^\w-]/g, "-")}.jsonl`), messages)
    );
  }
}
