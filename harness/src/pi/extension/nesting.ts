// Installed by `zellij-subagents setup`, which overwrites it. The example's children are pi
// processes, and may use it too. Each tells the pi above it of its own children, over a socket.

import { mkdtempSync, rmSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { type Row, toLine } from "./bridge.ts";

const VARIABLE = "ZELLIJ_SUBAGENTS_PI_PARENT";

interface Address {
  socket: string;
  /** Where the messages of children are kept. */
  records?: string;
}

/** The rows below each `subagent` call of one pi, by the call's id. */
export type Calls = Record<string, Row[]>;

/** Listens only while a call runs, so that a pi that is killed seldom leaves a socket behind. */
export class Children {
  readonly #onReport: (read: () => Calls) => void;
  #open?: { server: Server; socket: string };

  constructor(onReport: (read: () => Calls) => void) {
    this.#onReport = onReport;
  }

  listen(records: string | undefined): void {
    if (this.#open) return;
    const socket = join(mkdtempSync(join(tmpdir(), "zs-pi-")), "socket");
    const server = createServer((child) => {
      child.on("error", () => {}).unref();
      const lines = createInterface({ input: child }).on("error", () => {});
      lines.on("line", (line) => this.#onReport(() => JSON.parse(line)));
    });
    server.on("error", () => {});
    this.#open = { server: server.listen(socket).unref(), socket };
    process.env[VARIABLE] = JSON.stringify({ socket, records } satisfies Address);
  }

  close(): void {
    if (!this.#open) return;
    delete process.env[VARIABLE];
    this.#open.server.close();
    rmSync(dirname(this.#open.socket), { recursive: true, force: true });
    this.#open = undefined;
  }
}

export class Parent {
  readonly records?: string;
  readonly #path: string;
  #socket?: Socket;

  static find(): Parent | undefined {
    try {
      return new Parent(JSON.parse(process.env[VARIABLE] ?? ""));
    } catch {
      return undefined;
    }
  }

  private constructor({ socket, records }: Address) {
    this.#path = socket;
    this.records = records && join(records, String(process.pid));
  }

  send(calls: Calls): void {
    if (Object.keys(calls).length === 0) return;
    this.#socket ??= connect(this.#path)
      .on("error", () => {})
      .unref();
    if (this.#socket.writable) this.#socket.write(toLine(calls));
  }
}
