// Installed by `zellij-subagents setup`, which overwrites it. Sends snapshots to the bridge.

import { type ChildProcessByStdio, spawn } from "node:child_process";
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
  state: "running" | "done" | "failed";
}

export interface Question {
  key: string;
  text: string;
  /** The whole arguments of the call that it is about. */
  input?: unknown;
  answerable?: boolean;
}

export interface Row {
  id: string;
  status: Status;
  name?: string;
  parent?: string;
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
  cost_usd?: number;
  /** How many steering messages have reached it. */
  steered?: number;
}

export interface Message {
  /** Absent for the main agent. */
  agent?: string;
  prompt?: string;
  reply?: string;
}

export interface Snapshot {
  main: Row;
  agents: Row[];
  /** The child on the harness's own screen. */
  viewing?: string;
  /** What was said since the last snapshot, where the harness keeps no record that we can read. */
  messages?: Message[];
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
  readonly #onOrder: (line: string) => void;
  readonly #root: string;
  #process?: ChildProcessByStdio<Writable, Readable, null>;
  #latest = "";
  #sent = "";
  #messages: Message[] = [];
  #restarts = 0;
  #closed = false;

  /** `root` is the harness's id for the conversation, which a resumed one keeps. */
  constructor(harness: string, root: string, onOrder: (line: string) => void = () => {}) {
    this.#harness = harness;
    this.#root = root;
    this.#onOrder = onOrder;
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
      createInterface({ input: child.stdout }).on("line", this.#onOrder);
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
