// Installed by `zellij-subagents setup`, which overwrites it. The children of
// `@tintinweb/pi-subagents`, which are sessions inside this process. It announces the main agent's
// own. Those of a workflow or of another child are known only because they load this extension.

import { join } from "node:path";
import type { ToolCall } from "@earendil-works/pi-ai";
import type { AgentSession, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Status } from "./bridge.ts";
import type { ChildSession, Controls, State } from "./child-session.ts";
import { callsOf, folderOf, headline, keep } from "./messages.ts";
import type { Packages } from "./packages.ts";
import { label } from "./published.ts";
import { textOf } from "./steering.ts";

const TOOL = "Agent";
const MANAGER = Symbol.for("pi-subagents:manager");
/** Each session loads this file anew, so what they share is global. */
const AGENTS = Symbol.for("zellij-subagents:tintinweb");
/** `TYPE#ID`, with the first eight characters of the id. */
const SESSION_NAME = /^(.+)#([0-9a-f]{8})$/;
const STATUSES: Record<string, Status> = {
  queued: "idle",
  running: "running",
  completed: "done",
  steered: "done",
  error: "failed",
  aborted: "failed",
  stopped: "cancelled",
};

interface AgentRecord {
  type: string;
  description?: string;
  status: string;
  error?: string;
  session?: AgentSession;
}

const shared = globalThis as {
  [MANAGER]?: { getRecord(id: string): AgentRecord | undefined };
  [AGENTS]?: Agents;
};

interface Child {
  session: ChildSession;
  /** Absent for a child that was not announced. */
  record?: AgentRecord;
  /** Of one that was not, until it shuts down. */
  context?: Pick<ExtensionContext, "sessionManager">;
  isWorking?: boolean;
  /** Where its entries are kept for the view, if the package keeps them only in memory. */
  copy?: string;
  /** How many of its entries have been read. */
  read?: number;
  /** Its calls that start children, until those have begun. */
  calls: ToolCall[];
}

export function followAgents(pi: ExtensionAPI, packages: Packages, record?: string): void {
  const agents = new Agents(packages, record);
  shared[AGENTS] = agents;
  packages.looks.push(() => agents.look());
  for (const event of ["created", "started", "completed", "failed"]) {
    packages.on(`subagents:${event}`, ({ id }: { id: string }) => agents.announce(id));
  }
  // More work in the foreground has no event.
  pi.on("tool_execution_start", ({ toolName }) => {
    if (toolName === TOOL) packages.wake();
  });
}

/** Whether this session is one of the package's children. If so, it tells the main one of itself. */
export function joinAsAgent(
  pi: ExtensionAPI,
  { hasUI, sessionManager }: ExtensionContext,
): boolean {
  const [, type, id] = SESSION_NAME.exec(pi.getSessionName() ?? "") ?? [];
  const agents = shared[AGENTS];
  if (!agents || hasUI || !type || !id) return false;
  const tell = (change: (child: Child) => void = () => {}) => agents.update(id, change);
  pi.on("message_end", ({ message }) => {
    if (message.role === "user") agents.join(id, type, textOf(message), { sessionManager });
  });
  pi.on("agent_start", () => tell((child) => Object.assign(child, { isWorking: true })));
  pi.on("agent_settled", () => tell((child) => Object.assign(child, { isWorking: false })));
  // At once, so that a file which it wrote is read before it writes again.
  pi.on("turn_end", () => tell());
  pi.on("session_shutdown", () => {
    tell((child) => Object.assign(child, { isWorking: false }));
    tell((child) => Object.assign(child, { context: undefined }));
  });
  return true;
}

class Agents {
  readonly #packages: Packages;
  readonly #record?: string;
  /** By the start of their ids. */
  readonly #children = new Map<string, Child>();

  constructor(packages: Packages, record: string | undefined) {
    this.#packages = packages;
    this.#record = record;
  }

  announce(id: string): void {
    const record = shared[MANAGER]?.getRecord(id);
    if (!record || this.#children.has(id.slice(0, 8))) return;
    const session = this.#packages.add(id);
    Object.assign(session.row, { name: label(record.type), activity: label(record.description) });
    const copy = copyBelow(this.#record, id);
    this.#children.set(id.slice(0, 8), { session, record, calls: [], copy });
  }

  /** Nothing names the parent of a child that was not announced, but that parent's call has its prompt. */
  join(id: string, type: string, prompt: string, context: Child["context"]): void {
    this.#packages.wake(() => {
      if (this.#children.has(id)) return;
      this.look();
      const asks = ({ arguments: input }: ToolCall) =>
        typeof input.prompt === "string" && input.prompt !== "" && prompt.endsWith(input.prompt);
      const askers = [...this.#children.values()].filter(({ calls }) => calls.some(asks));
      const parent = askers.length === 1 ? askers[0] : undefined;
      const [call] = parent?.calls.splice(parent.calls.findIndex(asks), 1) ?? [];
      const session = this.#packages.add(id);
      session.row.name = label(type);
      session.row.activity = label(call?.arguments.description) ?? headline(prompt);
      session.row.parent = parent?.session.row.id;
      // The package lets nobody but its owner stop it.
      session.row.watch_only = true;
      const copy = copyBelow(parent ? parent.session.row.record : this.#record, id);
      this.#children.set(id, { session, context, isWorking: true, calls: [], copy });
    });
  }

  update(id: string, change: (child: Child) => void): void {
    const child = this.#children.get(id);
    if (child) this.#packages.wake(() => change(child));
  }

  look(): boolean {
    for (const [id, child] of this.#children) {
      const { session, record } = child;
      this.#read(id, child);
      session.become(stateOf(child));
      if (!session.isLive) child.calls = [];
      if (!record) continue;
      session.row.context_limit ??= record.session?.model?.contextWindow;
      session.controls = this.#controls(session.row.id, record);
    }
    return false;
  }

  #read(id: string, child: Child): void {
    const manager = (child.record?.session ?? child.context)?.sessionManager;
    if (!manager) return;
    const { session } = child;
    const [all, header] = [manager.getEntries(), manager.getHeader()];
    // A child that is called back after the package has dropped it has a new id, and its old session.
    const own = () => all.findIndex((it) => it.type === "session_info" && it.name?.endsWith(id));
    const first = child.read === undefined && header ? [header] : [];
    const fresh = [...first, ...all.slice(child.read ?? Math.max(own(), 0))];
    child.read = all.length;
    if (fresh.length === 0) return;
    session.row.record = manager.getSessionFile() ?? (child.copy && keep(child.copy, fresh));
    for (const entry of fresh) {
      const message = session.take(entry);
      if (message?.role !== "assistant") continue;
      child.calls.push(...callsOf(message).filter(({ name }) => name === TOOL));
    }
  }

  #controls(agentId: string, { status, session }: AgentRecord): Controls {
    const cancel = async () => {
      await this.#packages.request("subagents:rpc:stop", "subagents:rpc:stop:reply", { agentId });
      // The package's own stop does not reach more work that runs in the foreground.
      session?.abort().catch(() => {});
    };
    // A child that is stopped while its session is being made would run all the same.
    if (!session) return status === "queued" ? { cancel } : {};
    return { cancel, steer: (text) => session.steer(text) };
  }
}

function copyBelow(parent: string | undefined, id: string): string | undefined {
  return parent && join(folderOf(parent), "subagents", `${id}.jsonl`);
}

function stateOf({ record, isWorking, session }: Child): State {
  if (!record) return isWorking ? { status: "running" } : (session.ending ?? { status: "lost" });
  // After more work in the foreground, the package calls a stopped child completed.
  const isStopped = record.status === "completed" && session.ending?.status === "cancelled";
  const reason = record.status === "aborted" ? "It reached its limit of turns." : record.error;
  return { status: isStopped ? "cancelled" : (STATUSES[record.status] ?? "running"), reason };
}
