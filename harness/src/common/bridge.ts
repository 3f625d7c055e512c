// Installed by `zellij-subagents setup`, which overwrites it. Sends snapshots to the bridge, and
// takes a person's orders from its output, which nothing that an agent writes can reach.

import { type ChildProcessByStdio, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

const BRIDGE = "@BRIDGE@";
const RESTART_AFTER_MS = 2000;
/** Enough that a call's end is still listed when a slow bridge catches up. */
const RECENT_TOOLS = 16;
const UNSENT_MESSAGES = 256;

export type Status = "running" | "waiting" | "idle" | "done" | "failed" | "cancelled" | "lost";

export interface Tool {
  id: string;
  name: string;
  input: unknown;
  /** Of the whole arguments, where `input` has only part of them. */
  digest?: string;
  state: "running" | "done" | "failed";
}

export interface Question {
  key: string;
  text: string;
  /** The whole arguments of the call that it is about. */
  input?: unknown;
  /** Shown in place of `input`. */
  diff?: string;
  answerable?: boolean;
  /** What "always allow" would allow, and for how long. */
  always?: string;
  choices?: { question: string; options: string[] }[];
}

export interface Row {
  id: string;
  status: Status;
  name?: string;
  /** Of a main agent's session. Empty clears it. */
  title?: string;
  parent?: string;
  task?: string;
  activity?: string;
  /** Why it ended. For an idle main agent, why its last turn failed. */
  reason?: string;
  cwd?: string;
  model?: string;
  record?: string;
  tools?: Tool[];
  questions?: Question[];
  tokens?: { input: number; output: number; cache_read: number; cache_write: number };
  context?: number;
  context_limit?: number;
  plan?: { status: string }[];
  cost_usd?: number;
  /** It takes no orders, though others in its conversation do. */
  watch_only?: boolean;
  /** It takes no messages for now. */
  cancel_only?: boolean;
}

export interface Message {
  /** Absent for the main agent. */
  agent?: string;
  prompt?: string;
  reply?: string;
  /** A call that writes files has ended. Its input is whole. */
  wrote?: Tool;
  /** Where that call ran, in case it was not announced before. */
  cwd?: string;
  /** How a child ended that is not listed. It mends that child's row, and never makes one. */
  ended?: Pick<Row, "status" | "tokens" | "cost_usd">;
}

export interface Snapshot {
  main: Row;
  agents: Row[];
  /** The child on the harness's own screen. */
  viewing?: string;
  /** What was said since the last snapshot, where the harness keeps no record that we can read. */
  messages?: Message[];
}

export interface Answer {
  key: string;
  allow: boolean;
  text: string | null;
  always?: boolean;
  /** One option for each of the question's `choices`. */
  chosen?: string[];
}

/** An `agent` or a `parent` of null is the main agent. */
export type Order = { agent: string | null } & (
  | { order: "navigate" }
  /** `notice` is for the parent's model. It is absent if the parent is cancelled too. */
  | { order: "cancel"; parent?: string | null; notice?: string }
  | { order: "steer"; text: string }
  | ({ order: "answer" } & Answer)
);

/** A steering message is delivered once its agent has read it, and expires if that ends first. */
export type Receipt = "Delivered" | "Expired" | { Refused: string };
/** Tells how an order ended. Only the first call counts. */
export type Settle = (receipt: Receipt) => void;
export type Obey = (order: Order, settle: Settle) => void;

export function refusal(error: unknown): Receipt {
  const message = (error as { message?: unknown } | undefined)?.message;
  return { Refused: typeof message === "string" ? message : (JSON.stringify(error) ?? "") };
}

/** Carries out the order on this line, and gives `reply` its receipt under its ticket. */
export function takeOrder(line: string, obey: Obey, reply: (fields: object) => void): void {
  let ticket: unknown;
  const settle: Settle = (receipt) => reply({ ticket, receipt });
  try {
    const order = JSON.parse(line);
    ticket = order.ticket;
    obey(order, settle);
  } catch (error) {
    settle(refusal(error));
  }
}

/** The same only for calls with the same arguments, so that the bridge can count real repeats. */
export function digestOf(input: unknown): string {
  const json = JSON.stringify(input ?? null);
  return createHash("sha256").update(json).digest("hex").slice(0, 16);
}

/** The list with this call added or brought up to date. */
export function withTool(tools: Tool[], tool: Tool): Tool[] {
  const known = tools.some(({ id }) => id === tool.id);
  const all = known ? tools.map((old) => (old.id === tool.id ? tool : old)) : [...tools, tool];
  return all.filter(({ state }, at) => state === "running" || at >= all.length - RECENT_TOOLS);
}

/** A cut may have fallen inside a character, and JSON with half of one is not Unicode. */
export function toLine(value: object): string {
  const wellFormed = (_: string, it: unknown) => (typeof it === "string" ? it.toWellFormed() : it);
  return `${JSON.stringify(value, wellFormed)}\n`;
}

/**
 * Reports one conversation. Never throws and never waits: while the bridge is slow or gone, the
 * latest snapshot is kept.
 */
export class Bridge {
  readonly #harness: string;
  readonly #obey: Obey;
  readonly #root: string;
  #process?: ChildProcessByStdio<Writable, Readable, null>;
  #latest = "";
  #sent = "";
  #messages: Message[] = [];
  #restarts = 0;
  #closed = false;

  /** `root` is the harness's id for the conversation, which a resumed one keeps. */
  constructor(harness: string, root: string, obey: Obey) {
    this.#harness = harness;
    this.#root = root;
    this.#obey = obey;
    this.#start();
  }

  send({ messages = [], ...snapshot }: Snapshot): void {
    this.#messages = [...this.#messages, ...messages].slice(-UNSENT_MESSAGES);
    this.#latest = this.#line(snapshot);
    this.#flush();
  }

  /** The conversation ends with it, unless another bridge is about to take over. */
  close(ends = true): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#process?.stdin.end(this.#takeUnsent() + (ends ? this.#line({ closing: true }) : ""));
  }

  #line(fields: object): string {
    return toLine({ root: this.#root, ...fields });
  }

  #takeUnsent(): string {
    const snapshot = this.#latest === this.#sent ? "" : this.#latest;
    this.#sent = this.#latest;
    const messages = this.#messages.splice(0);
    return snapshot + (messages.length ? this.#line({ messages }) : "");
  }

  #flush(): void {
    const stdin = this.#process?.stdin;
    const unsent = stdin && !this.#closed && !stdin.writableNeedDrain && this.#takeUnsent();
    if (unsent) stdin.write(unsent);
  }

  #start(): void {
    if (this.#closed) return;
    try {
      const child = spawn(BRIDGE, ["listen", this.#harness], { stdio: ["pipe", "pipe", "ignore"] });
      child.on("error", () => {}).on("close", () => this.#restart());
      child.stdin.on("error", () => {}).on("drain", () => this.#flush());
      const reply = (fields: object) =>
        child.stdin.writable && child.stdin.write(this.#line(fields));
      const orders = createInterface({ input: child.stdout });
      orders.on("line", (line) => takeOrder(line, this.#obey, reply));
      // None of this may keep the harness from exiting.
      child.unref();
      for (const pipe of [child.stdin, child.stdout]) if (pipe instanceof Socket) pipe.unref();
      this.#process = child;
      this.#sent = "";
      this.#flush();
    } catch {
      this.#restart();
    }
  }

  #restart(): void {
    this.#process = undefined;
    const delay = RESTART_AFTER_MS * 2 ** Math.min(this.#restarts++, 5);
    setTimeout(() => this.#start(), delay).unref();
  }
}
