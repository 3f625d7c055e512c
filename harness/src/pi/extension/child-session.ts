// Installed by `zellij-subagents setup`, which overwrites it. The row of a child that is a pi
// session, read from that session's entries.

import type { AssistantMessage, Message } from "@earendil-works/pi-ai";
import type { FileEntry } from "@earendil-works/pi-coding-agent";
import type { Row, Status, Tool } from "./bridge.ts";
import { endedWrites, toolsAfter } from "./messages.ts";
import { label } from "./published.ts";
import { Unread } from "./steering.ts";
import { addUsage, usageOf } from "./usage.ts";

export interface State {
  status: Status;
  reason?: string;
}

const ENDINGS: Record<string, Status> = {
  stop: "done",
  length: "done",
  error: "failed",
  aborted: "cancelled",
};

/** How its package takes orders for a child. Both reject with a refusal. An order waits for one that is absent. */
export interface Controls {
  steer?(text: string): Promise<unknown>;
  cancel?(): Promise<unknown>;
}

export class ChildSession {
  readonly row: Row;
  readonly unread = new Unread();
  /** Its calls that wrote files, until they are reported. */
  readonly writes: Tool[] = [];
  controls: Controls = {};
  /** It may never begin. */
  isHidden = false;
  /** Whether the bridge has been sent its row, and still is. */
  listing: "not yet" | "listed" | "no longer" = "not yet";
  /** What its latest message says, if that is a last reply. */
  ending?: State;
  /** Entries before this time, in milliseconds, were made before we looked. */
  readonly #since: number;
  readonly #list: () => void;
  #began = "";
  #reply?: AssistantMessage;

  /** `list` sends its row as it is. */
  constructor(id: string, since: number, list: () => void) {
    this.row = { id, status: "running" };
    this.#since = since;
    this.#list = list;
  }

  get isLive(): boolean {
    return this.row.status === "running" || this.row.status === "idle";
  }

  become({ status, reason }: State): void {
    Object.assign(this.row, { status, reason: status === "failed" ? label(reason) : undefined });
    if (!this.isLive) this.unread.expire();
  }

  /** A fork begins with copies of older entries, which are its parent's. */
  owns(entry: FileEntry): boolean {
    return entry.timestamp >= this.#began;
  }

  /** Gives the entry's message, if it has one that is the child's own. */
  take(entry: FileEntry): Message | undefined {
    if (entry.type === "session") {
      this.#began = entry.timestamp;
      this.row.cwd = entry.cwd;
      return undefined;
    }
    if (!this.owns(entry)) return undefined;
    const isNew = Date.parse(entry.timestamp) >= this.#since;
    const usage = usageOf(entry);
    // The bridge takes a row's first totals to be from any day, and what is added as a request.
    if (usage && isNew && this.listing !== "listed") this.#list();
    if (usage) addUsage(this.row, usage);
    if (entry.type !== "message") return undefined;
    const message = entry.message as Message;
    this.row.tools = toolsAfter(this.row.tools ?? [], message);
    if (isNew && this.#reply) this.writes.push(...endedWrites(message, [this.#reply]));
    if (message.role === "user") {
      this.ending = undefined;
      this.unread.see(message);
    } else if (message.role === "assistant") {
      const status = ENDINGS[message.stopReason];
      this.ending = status && { status, reason: message.errorMessage };
      this.#reply = message;
      this.row.model = message.model;
      this.row.context = message.usage.totalTokens || this.row.context;
    }
    return message;
  }
}
