// Installed by `zellij-subagents setup`, which overwrites it. OpenCode's sessions as snapshots.

import {
  digestOf,
  type Message,
  type Row,
  type Settle,
  type Snapshot,
  type Status,
  type Tool,
  withTool,
} from "./bridge.ts";
import type { Server, Session, Used } from "./client.ts";

/** The bridge keeps no more of an argument than this. */
const ARGUMENT_LENGTH = 4096;
const MESSAGE_LENGTH = 32 * 1024;
/** Another pane's sessions are never reported, and must not fill our memory. */
const UNSENT_MESSAGES = 64;
const WRITERS = ["edit", "write", "patch", "apply_patch"];
/** What a session is called until its first reply. */
const UNTITLED = /^New session - \d{4}-/;
/** A background child's end wakes its parent, which takes a moment. */
const WAKING_MS = 1000;

export interface Tracked {
  session: Session;
  /** Absent for a session that has not worked since we began to listen. */
  status?: Status;
  statusAt: number;
  /** When it last changed its status or said something. */
  activeAt: number;
  reason?: string;
  tools: Tool[];
  /** The calls that write files and have not ended, each with its whole input. */
  writing: Map<string, Tool>;
  messages: Message[];
  context?: number;
  copied?: Used[];
  /** Our steering messages that no request has carried yet, by their ids. */
  steering: Map<string, Settle>;
  lastDelivered?: string;
}

/** Hears of every session of the server, which other panes may share, and knows which are ours. */
export class Sessions {
  readonly #server: Server;
  readonly #changed: () => void;
  readonly #all = new Map<string, Tracked>();
  /** The main session that this screen showed last, and those that it left while they worked. */
  readonly #roots = new Set<string>();
  #latest?: string;

  constructor(server: Server, changed: () => void) {
    this.#server = server;
    this.#changed = changed;
  }

  get(id: string): Tracked | undefined {
    return this.#all.get(id);
  }

  track(session: Session): void {
    const fresh = {
      session,
      statusAt: 0,
      activeAt: 0,
      tools: [],
      writing: new Map(),
      messages: [],
      steering: new Map(),
    };
    this.#all.set(session.id, Object.assign(this.#all.get(session.id) ?? fresh, { session }));
  }

  update(id: string, change: Partial<Session>): void {
    Object.assign(this.#all.get(id)?.session ?? {}, change);
  }

  /** It is kept for a moment, so that its end is still reported. */
  noteDeleted(id: string): void {
    if (this.#all.get(id)?.status === "running") this.end(id, "cancelled", "it was deleted");
    const forget = () => {
      this.#all.delete(id);
      this.#changed();
    };
    setTimeout(forget, WAKING_MS).unref();
  }

  start(id: string): void {
    const tracked = this.#all.get(id);
    if (!tracked || tracked.status === "running") return;
    setStatus(tracked, "running");
    if (tracked.session.parent) return;
    // A new turn: the bridge has long heard of the last one's endings.
    this.#descendants(id).forEach(forgetPast);
  }

  end(id: string, status: Status, reason?: string): void {
    const tracked = this.#all.get(id);
    if (tracked) setStatus(tracked, status, reason);
    // A message that is sent after this end is for the next run, which may be slow to start.
    const unread = [...(tracked?.steering.keys() ?? [])];
    const atRest = () => {
      this.#withdrawIfAtRest(id, unread);
      this.#changed();
    };
    setTimeout(atRest, WAKING_MS + 1).unref();
  }

  setTool(id: string, tool: Tool): void {
    const tracked = this.#all.get(id);
    const cut = ([name, value]: [string, unknown]) => [
      name,
      typeof value === "string" ? value.slice(0, ARGUMENT_LENGTH + 1) : value,
    ];
    const input = Object.fromEntries(Object.entries(tool.input ?? {}).map(cut));
    if (!tracked) return;
    const isNews = tracked.tools.every(({ id, state }) => id !== tool.id || state === "running");
    tracked.tools = withTool(tracked.tools, { ...tool, input, digest: digestOf(tool.input) });
    if (isNews && WRITERS.includes(tool.name)) tracked.writing.set(tool.id, tool);
    if (tool.state !== "running") this.endTool(id, tool.id, tool.state);
  }

  endTool(id: string, call: string, state: Tool["state"]): void {
    const tracked = this.#all.get(id);
    Object.assign(tracked?.tools.find(({ id }) => id === call) ?? {}, { state });
    const writer = tracked?.writing.get(call);
    tracked?.writing.delete(call);
    if (writer) this.#add(id, { wrote: { ...writer, state } });
  }

  addMessage(id: string, kind: "prompt" | "reply", text: string): void {
    this.#add(id, { [kind]: text.slice(0, MESSAGE_LENGTH + 1) });
  }

  #add(id: string, message: Message): void {
    const tracked = this.#all.get(id);
    tracked?.messages.push({ agent: tracked.session.parent && id, ...message });
    tracked?.messages.splice(0, tracked.messages.length - UNSENT_MESSAGES);
    if (tracked) tracked.activeAt = Date.now();
  }

  noteSteered(id: string, message: string, settle: Settle): void {
    const tracked = this.#all.get(id);
    tracked?.steering.set(message, settle);
    // The event of its delivery, or of the child's end, can overtake the reply that names it.
    if (tracked?.lastDelivered) this.noteDelivered(id, tracked.lastDelivered);
    if (tracked?.session.parent) this.#withdrawIfAtRest(id, [message]);
  }

  /** A request that carries one message carries every earlier one, and ids are in order of time. */
  noteDelivered(id: string, latest: string): void {
    const tracked = this.#all.get(id);
    if (!tracked) return;
    tracked.lastDelivered = latest;
    for (const [message, settle] of tracked.steering) {
      if (message <= latest && tracked.steering.delete(message)) settle("Delivered");
    }
  }

  /** OpenCode has taken a message back, for us or for a person in its own screen. */
  noteWithdrawn(id: string, message: string): void {
    const steering = this.#all.get(id)?.steering;
    steering?.get(message)?.("Expired");
    steering?.delete(message);
  }

  /**
   * These messages were meant for a run that is over, and must not wait for the next. Only
   * OpenCode's event shows that one was taken back, since the call also succeeds if it was read.
   */
  #withdrawIfAtRest(id: string, messages: string[]): void {
    const tracked = this.#all.get(id);
    if (!tracked || tracked.status === "running") return;
    for (const message of messages) {
      if (tracked.steering.has(message)) this.#server.withdraw(id, message).catch(() => {});
    }
  }

  rootOf(id: string): string {
    const parent = this.#all.get(id)?.session.parent;
    return parent ? this.rootOf(parent) : id;
  }

  /** Makes the main session of the one on the screen ours. */
  async adopt(id: string): Promise<void> {
    const session = this.#all.get(id)?.session ?? (await this.#server.get(id));
    if (!session) return;
    if (!this.#all.has(id)) this.track(session);
    if (session.parent) return this.adopt(session.parent);
    if (!this.#roots.has(id)) {
      // The pane that showed it before has told of that.
      [this.#all.get(id) ?? [], this.#descendants(id)].flat().forEach(forgetPast);
      const copied = await this.#server.copied?.(id);
      Object.assign(this.#all.get(id) ?? {}, { copied });
      await this.#catchUp(id);
      this.#tellEarlierEndings(id);
    }
    this.#roots.add(id);
    if (this.rootOf(this.#server.shown() ?? id) === id) this.#latest = id;
    this.#changed();
  }

  /** After a time in which events may have been missed. */
  async refresh(): Promise<void> {
    for (const id of this.#roots) await this.#catchUp(id);
    this.#changed();
  }

  /** By main session. One that the screen has left is given a last time once it is at rest. */
  takeSnapshots(): Map<string, Snapshot> {
    const snapshots = new Map<string, Snapshot>();
    for (const id of this.#roots) {
      const [root, children] = [this.#all.get(id), this.#descendants(id)];
      if (root) snapshots.set(id, this.#snapshot(root, children));
      if (!root || (id !== this.#latest && ![root, ...children].some(isActive))) {
        this.#roots.delete(id);
      }
    }
    return snapshots;
  }

  isOurs(root: string): boolean {
    return this.#roots.has(root);
  }

  #snapshot(root: Tracked, children: Tracked[]): Snapshot {
    const shown = this.#server.shown();
    const listed = children.filter(({ status }) => status);
    return {
      main: {
        ...this.#row(root),
        name: undefined,
        task: undefined,
        title: UNTITLED.test(root.session.name ?? "") ? undefined : root.session.name,
        status: root.status === "running" ? "running" : "idle",
        reason: root.status === "failed" ? root.reason : undefined,
      },
      agents: listed.map((child) => this.#row(child)),
      messages: [root, ...listed].flatMap(({ messages }) => messages.splice(0)),
      viewing: children.find(({ session }) => session.id === shown)?.session.id,
    };
  }

  #row({ session, status, reason, tools, context, copied = [] }: Tracked): Row {
    const { id, name, cwd, model, tokens: used, cost = 0, parent } = session;
    const own = (of: (it: Used) => number) =>
      used ? copied.reduce((left, it) => left - of(it), of({ tokens: used, cost })) : 0;
    const tokens = {
      input: own(({ tokens }) => tokens.input),
      output: own(({ tokens }) => tokens.output + tokens.reasoning),
      cache_read: own(({ tokens }) => tokens.cache.read),
      cache_write: own(({ tokens }) => tokens.cache.write),
    };
    const isUsed = tokens.input > 0 || tokens.output > 0;
    return {
      id,
      status: status ?? "idle",
      name,
      task: name,
      parent: parent === this.rootOf(id) ? undefined : parent,
      reason,
      cwd,
      model,
      tools,
      questions: this.#server.questions(id),
      tokens: isUsed ? tokens : undefined,
      context,
      context_limit: this.#server.contextLimit(id) || undefined,
      plan: this.#server.plan(id),
      cost_usd: (isUsed && own(({ cost }) => cost)) || undefined,
    };
  }

  #descendants(id: string): Tracked[] {
    const children = [...this.#all.values()].filter(({ session }) => session.parent === id);
    return children.flatMap((child) => [child, ...this.#descendants(child.session.id)]);
  }

  /** A session and all below it, as the server has them now. */
  async #fetchFamily(session: Session): Promise<Session[]> {
    const family = [session];
    for (const child of await this.#server.children(session.id)) {
      family.push(...(await this.#fetchFamily(child)));
    }
    return family;
  }

  /** Learns what a main session and its children did while we were not listening. */
  async #catchUp(root: string): Promise<void> {
    const asked = Date.now();
    const main = await this.#server.get(root);
    const family = main ? await this.#fetchFamily(main) : [];
    for (const session of family) if (!this.#all.has(session.id)) this.track(session);
    const ids = [root, ...this.#descendants(root).map(({ session }) => session.id)];
    const busy = await this.#server.busy(ids);
    for (const id of ids) {
      const tracked = this.#all.get(id);
      // An event that came since we asked knows better.
      if (!tracked || tracked.statusAt >= asked) continue;
      if (busy.includes(id)) this.start(id);
      else
        this.#putToRest(
          tracked,
          family.find((session) => session.id === id),
        );
    }
  }

  #putToRest(tracked: Tracked, stored: Session | undefined): void {
    if (stored) this.track(stored);
    if (tracked.status !== "running") return;
    if (stored?.ending) this.end(stored.id, stored.ending.status);
    else this.end(tracked.session.id, "lost", "its end was not reported");
  }

  /** A child that outlived an earlier screen is on record as lost, without its last tokens. */
  #tellEarlierEndings(root: string): void {
    const unlisted = this.#descendants(root).filter(({ status }) => !status);
    // The latest go last, since only so many messages are kept.
    const endedAt = ({ session }: Tracked) => session.ending?.at ?? 0;
    for (const child of unlisted.sort((one, other) => endedAt(one) - endedAt(other))) {
      const { id, ending } = child.session;
      const { tokens, cost_usd } = this.#row(child);
      if (ending)
        this.#add(root, { agent: id, ended: { status: ending.status, tokens, cost_usd } });
    }
  }
}

function setStatus(tracked: Tracked, status: Status, reason?: string): void {
  Object.assign(tracked, { status, reason, statusAt: Date.now(), activeAt: Date.now() });
}

function forgetPast(tracked: Tracked): void {
  if (!isActive(tracked)) Object.assign(tracked, { status: undefined, tools: [], messages: [] });
}

function isActive({ status, activeAt }: Tracked): boolean {
  return status === "running" || Date.now() - activeAt < WAKING_MS;
}
