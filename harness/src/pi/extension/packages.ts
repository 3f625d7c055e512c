// Installed by `zellij-subagents setup`, which overwrites it. The children of the npm packages
// that give pi subagents: when they are looked at, which are listed, and the orders for them.

import { randomUUID } from "node:crypto";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type Message, type Order, type Row, refusal, type Settle } from "./bridge.ts";
import { ChildSession } from "./child-session.ts";
import type { Report } from "./subagent-tool.ts";

const LOOK_EVERY_MS = 200;
/** A child's last entries may come after its package has called it ended. */
const LINGER_MS = 2000;
const ENDED_ROWS = 16;
const REPLY_WITHIN_MS = 30_000;

/** Brings a package's children up to date. True if it has work that is no row yet. */
export type Look = () => boolean;

export class Packages {
  readonly looks: Look[] = [];
  readonly #pi: ExtensionAPI;
  readonly #report: Report;
  readonly #since = Date.now();
  readonly #children = new Map<string, ChildSession>();
  /** The ended children that are still listed, the earliest first. */
  readonly #ended = new Set<ChildSession>();
  readonly #subscriptions: (() => void)[] = [];
  /** Orders whose child has not begun. */
  readonly #held: { order: Order; settle: Settle }[] = [];
  #timer?: NodeJS.Timeout;
  #busyAt = 0;
  #closed = false;

  constructor(pi: ExtensionAPI, report: Report) {
    this.#pi = pi;
    this.#report = report;
  }

  add(id: string): ChildSession {
    const list = () => this.#report(() => Object.assign(child, { listing: "listed" }));
    const child: ChildSession = new ChildSession(id, this.#since, list);
    this.#children.set(id, child);
    return child;
  }

  /** Applies a change, and then keeps looking for as long as anything is at work. */
  wake(change: () => void = () => {}): void {
    if (this.#closed) return;
    this.#stayAwake();
    this.#report(() => {
      change();
      this.look();
    });
  }

  /** Wakes at an event on pi's bus. */
  on<Event>(channel: string, take: (event: Event) => void): void {
    const listen = (event: unknown) => this.wake(() => take(event as Event));
    this.#subscriptions.push(this.#pi.events.on(channel, listen));
  }

  /** Both packages answer on a channel that ends in the request's id. */
  request(channel: string, replies: string, fields: object): Promise<void> {
    const requestId = randomUUID();
    return new Promise((resolve, reject) => {
      const end = (reply: unknown) => {
        const { success, error } = (reply ?? {}) as { success?: boolean; error?: unknown };
        clearTimeout(patience);
        unsubscribe();
        if (success) resolve();
        else reject(typeof error === "string" ? new Error(error) : error);
      };
      const patience = setTimeout(end, REPLY_WITHIN_MS, { error: "Its package did not answer." });
      const unsubscribe = this.#pi.events.on(`${replies}:${requestId}`, end);
      patience.unref();
      this.#pi.events.emit(channel, { requestId, ...fields });
    });
  }

  look(): void {
    if (Date.now() - this.#busyAt > LINGER_MS) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    for (const child of [...this.#ended].slice(0, -ENDED_ROWS)) {
      child.listing = "no longer";
      this.#ended.delete(child);
    }
    const isBusy = this.looks.map((look) => look()).includes(true);
    const all = [...this.#children.values()].filter(({ isHidden }) => !isHidden);
    for (const child of all) {
      if (child.isLive || child.listing === "not yet") child.listing = "listed";
      if (child.isLive) this.#ended.delete(child);
      else if (child.listing === "listed") this.#ended.add(child);
    }
    if (isBusy || all.some((child) => child.isLive)) this.#stayAwake();
    for (const { order, settle } of this.#held.splice(0)) this.pass(order, settle);
  }

  #stayAwake(): void {
    this.#busyAt = Date.now();
    this.#timer ??= setInterval(() => this.#report(() => this.look()), LOOK_EVERY_MS).unref();
  }

  rows(): Row[] {
    return [...this.#children.values()].filter((it) => it.listing === "listed").map((it) => it.row);
  }

  takeWrites(): Message[] {
    return [...this.#children.values()].flatMap(({ row, writes }) =>
      writes.splice(0).map((wrote) => ({ agent: row.id, wrote, cwd: row.cwd })),
    );
  }

  has(id: string): boolean {
    return this.#children.has(id);
  }

  pass(order: Order, settle: Settle): void {
    const child = this.#children.get(order.agent ?? "");
    const refuse = (error: unknown) => settle(child?.isLive ? refusal(error) : "Expired");
    if (!child?.isLive) {
      settle("Expired");
    } else if (order.order === "steer" && child.controls.steer) {
      child.unread.add(order.text, settle);
      child.controls.steer(order.text).catch(refuse);
    } else if (order.order === "cancel" && child.controls.cancel) {
      const stopped = () => {
        // pi may still add a queued message to the conversation, though no model sees it.
        child.unread.expire();
        settle("Delivered");
        if (order.notice) this.#tellParent(child, order.notice);
      };
      child.controls.cancel().then(stopped).catch(refuse);
    } else if (order.order === "steer" || order.order === "cancel") {
      this.#held.push({ order, settle });
    } else {
      settle({ Refused: "pi takes no such order." });
    }
  }

  /** It starts no turn: the package's own word of the child's end does that. */
  #tellParent({ row }: ChildSession, content: string): void {
    if (row.parent) this.pass({ agent: row.parent, order: "steer", text: content }, () => {});
    else this.#pi.sendMessage({ customType: "zellij-subagents", content, display: true });
  }

  close(): void {
    this.#report(() => this.look());
    this.#closed = true;
    clearInterval(this.#timer);
    for (const unsubscribe of this.#subscriptions) unsubscribe();
  }
}
