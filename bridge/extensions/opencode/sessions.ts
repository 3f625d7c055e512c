// Installed by `zellij-subagents setup`, which overwrites it. OpenCode's sessions as snapshots.

import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import type { AssistantMessage, Event, Part, Session, ToolPart } from "@opencode-ai/sdk/v2";
import {
  type Question,
  type Row,
  type Snapshot,
  type Status,
  type Tool,
  withTool,
} from "./bridge.ts";

/** The bridge keeps no more of an argument than this. */
const ARGUMENT_LENGTH = 4096;

interface Tracked {
  session: Session;
  /** Absent for a session that has not worked since we began to listen. */
  status?: Status;
  reason?: string;
  tools: Tool[];
  context?: number;
  /** Our steering messages that no request has carried yet, and how many have been. */
  steering: string[];
  steered: number;
}

export function shownSession(api: TuiPluginApi): string | undefined {
  const route = api.route.current;
  const id = route.name === "session" && "params" in route ? route.params?.sessionID : undefined;
  return typeof id === "string" ? id : undefined;
}

export function nameOf(session: Session): string {
  return session.title.replace(/ \(@[^)]* subagent\)$/, "");
}

function toolOf({ callID, tool, state }: ToolPart): Tool {
  const cut = ([name, value]: [string, unknown]) => [
    name,
    typeof value === "string" ? value.slice(0, ARGUMENT_LENGTH + 1) : value,
  ];
  const input = Object.fromEntries(Object.entries(state.input).map(cut));
  const ended = state.status === "error" ? "failed" : "done";
  return { id: callID, name: tool, input, state: state.status === "running" ? "running" : ended };
}

function isCall(id: string | undefined): (part: Part) => part is ToolPart {
  return (part): part is ToolPart => part.type === "tool" && part.callID === id;
}

export class Sessions {
  readonly #api: TuiPluginApi;
  readonly #changed: () => void;
  readonly #all = new Map<string, Tracked>();
  /** The main sessions that this screen has shown, the latest last. A shared server has others. */
  readonly #roots = new Set<string>();

  constructor(api: TuiPluginApi, changed: () => void) {
    this.#api = api;
    this.#changed = changed;
    const on = <T extends Event["type"]>(
      type: T,
      take: (event: Extract<Event, { type: T }>) => void,
    ) =>
      api.event.on(type, (event) => {
        try {
          take(event);
        } catch {}
        changed();
      });
    on("session.created", ({ properties: { info } }) => {
      this.#track(info).status ??= info.parentID ? "running" : "idle";
    });
    on("session.updated", ({ properties }) => this.#track(properties.info));
    on("session.deleted", ({ properties }) => this.#all.delete(properties.info.id));
    on("session.status", ({ properties }) =>
      this.#setBusy(properties.sessionID, properties.status.type !== "idle"),
    );
    on("session.error", ({ properties }) =>
      this.#fail(properties.sessionID ?? "", properties.error),
    );
    on(
      "message.updated",
      ({ properties: { info } }) => info.role === "assistant" && this.#replying(info),
    );
    on("message.part.updated", ({ properties: { part } }) => {
      const tracked = this.#all.get(part.sessionID);
      if (tracked && part.type === "tool" && part.state.status !== "pending") {
        tracked.tools = withTool(tracked.tools, toolOf(part));
      }
    });
    for (const type of [
      "permission.asked",
      "permission.replied",
      "question.asked",
      "question.replied",
      "question.rejected",
    ] as const) {
      on(type, () => {});
    }
  }

  /** A child of a main session that this screen has shown. */
  child(id: string): Tracked | undefined {
    const tracked = this.#all.get(id);
    return tracked?.session.parentID && this.#roots.has(this.#rootOf(id)) ? tracked : undefined;
  }

  #descendants(id: string): string[] {
    const children = [...this.#all.values()].filter(({ session }) => session.parentID === id);
    return children.flatMap(({ session }) => [session.id, ...this.#descendants(session.id)]);
  }

  /** Moves OpenCode's screen to a child, or back to the main agent. */
  show(id: string | undefined): void {
    const shown = shownSession(this.#api);
    const sessionID = id ?? (shown && this.#rootOf(shown));
    if (sessionID) this.#api.route.navigate("session", { sessionID });
  }

  noticeShown(id: string | undefined): void {
    if (id) this.#adopt(id).catch(() => {});
    this.#changed();
  }

  snapshot(): Snapshot {
    const roots = [...this.#roots].flatMap((id) => this.#all.get(id) ?? []);
    const root = roots.findLast(({ status }) => status === "running") ?? roots.at(-1);
    const main: Row = root ? this.#row(root) : { id: "main", status: "idle" };
    const children = [...this.#all.keys()].flatMap((id) => this.child(id) ?? []);
    return {
      main: { ...main, name: undefined, status: main.status === "running" ? "running" : "idle" },
      agents: children.filter(({ status }) => status).map((child) => this.#row(child)),
      viewing: this.child(shownSession(this.#api) ?? "")?.session.id,
    };
  }

  #row({ session, status, reason, tools, context, steered }: Tracked): Row {
    const { tokens: used, parentID } = session;
    const tokens = used && {
      input: used.input,
      output: used.output + used.reasoning,
      cache_read: used.cache.read,
      cache_write: used.cache.write,
    };
    return {
      id: session.id,
      status: status ?? "idle",
      name: nameOf(session),
      parent: parentID && !this.#roots.has(parentID) ? parentID : undefined,
      reason,
      model: session.model?.id,
      tools,
      questions: this.#questions(session.id),
      tokens: tokens?.input || tokens?.output ? tokens : undefined,
      context,
      cost_usd: session.cost || undefined,
      steered,
    };
  }

  #questions(id: string): Question[] {
    const { session } = this.#api.state;
    const permissions = session
      .permission(id)
      .map(({ id, permission, patterns, metadata, tool }) => ({
        key: id,
        text: `Allow ${permission}: ${patterns.join(", ")}`,
        input:
          this.#api.state.part(tool?.messageID ?? "").find(isCall(tool?.callID))?.state.input ??
          metadata,
        answerable: true,
      }));
    const questions = session
      .question(id)
      .map(({ id, questions }) => ({ key: id, text: questions[0]?.question ?? "" }));
    return [...permissions, ...questions];
  }

  #track(session: Session): Tracked {
    const tracked = this.#all.get(session.id) ?? { session, tools: [], steering: [], steered: 0 };
    this.#all.set(session.id, Object.assign(tracked, { session }));
    return tracked;
  }

  #rootOf(id: string): string {
    const parent = this.#all.get(id)?.session.parentID;
    return parent ? this.#rootOf(parent) : id;
  }

  async #adopt(id: string): Promise<void> {
    const session =
      this.#all.get(id)?.session ?? (await this.#api.client.session.get({ sessionID: id })).data;
    if (!session) return;
    this.#track(session);
    if (session.parentID) return this.#adopt(session.parentID);
    const known = this.#roots.delete(id);
    this.#roots.add(id);
    if (!known) await this.#walk(id);
    this.#changed();
  }

  /** Finds the children that began before we listened. */
  async #walk(id: string): Promise<void> {
    if ((this.#api.state.session.status(id)?.type ?? "idle") !== "idle") this.#setBusy(id, true);
    for (const child of (await this.#api.client.session.children({ sessionID: id })).data ?? []) {
      if (!this.#all.has(child.id)) this.#track(child);
      await this.#walk(child.id);
    }
  }

  #setBusy(id: string, busy: boolean): void {
    const tracked = this.#all.get(id);
    if (!tracked) return;
    if (!busy && tracked.status === "running") tracked.status = "done";
    if (!busy || tracked.status === "running") return;
    Object.assign(tracked, { status: "running", reason: undefined });
    if (tracked.session.parentID) return;
    // A new turn: the bridge has long heard of the last one's endings.
    for (const child of this.#descendants(id).flatMap((id) => this.#all.get(id) ?? [])) {
      if (child.status !== "running") Object.assign(child, { status: undefined, tools: [] });
    }
  }

  #fail(id: string, error: AssistantMessage["error"]): void {
    const tracked = this.#all.get(id);
    // After an overflow OpenCode compacts the session and goes on.
    if (!tracked?.status || !error || error.name === "ContextOverflowError") return;
    const aborted = error.name === "MessageAbortedError";
    tracked.status = aborted ? "cancelled" : "failed";
    tracked.reason = aborted ? undefined : String(error.data.message ?? error.name);
  }

  #replying({ sessionID, parentID, tokens }: AssistantMessage): void {
    const tracked = this.#all.get(sessionID);
    if (!tracked) return;
    tracked.context = tokens.total || tracked.context;
    // A reply to one message has seen every earlier one.
    tracked.steered += tracked.steering.splice(0, tracked.steering.indexOf(parentID) + 1).length;
  }
}
