// Installed by `zellij-subagents setup`, which overwrites it. Sends snapshots to the bridge.

import { type ChildProcessByStdio, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

const BRIDGE = "@BRIDGE@";
const RESTART_AFTER_MS = 2000;
/** Enough that a call's end is still listed when a slow bridge catches up. */
const RECENT_TOOLS = 16;

export type Status = "running" | "waiting" | "idle" | "done" | "failed" | "cancelled";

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
  reason?: string;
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

export interface Snapshot {
  main: Row;
  agents: Row[];
  /** The child on the harness's own screen. */
  viewing?: string;
}

/** The list with this call added or brought up to date. */
export function withTool(tools: Tool[], tool: Tool): Tool[] {
  const known = tools.some(({ id }) => id === tool.id);
  const all = known ? tools.map((old) => (old.id === tool.id ? tool : old)) : [...tools, tool];
  return all.filter(({ state }, at) => state === "running" || at >= all.length - RECENT_TOOLS);
}

/** Never throws and never waits. While the bridge is slow or gone, the latest snapshot is kept. */
export class Bridge {
  readonly #harness: string;
  readonly #onOrder: (line: string) => void;
  readonly #root = randomUUID();
  #process?: ChildProcessByStdio<Writable, Readable, null>;
  #latest = "";
  #sent = "";
  #restarts = 0;
  #closed = false;

  constructor(harness: string, onOrder: (line: string) => void = () => {}) {
    this.#harness = harness;
    this.#onOrder = onOrder;
    this.#start();
  }

  send(snapshot: Snapshot): void {
    this.#latest = `${JSON.stringify({ root: this.#root, ...snapshot })}\n`;
    this.#flush();
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#process?.stdin.end(`${JSON.stringify({ root: this.#root, closing: true })}\n`);
  }

  #flush(): void {
    const stdin = this.#process?.stdin;
    if (this.#closed || !stdin || stdin.writableNeedDrain || this.#latest === this.#sent) return;
    this.#sent = this.#latest;
    stdin.write(this.#latest);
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
