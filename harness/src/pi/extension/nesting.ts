// Installed by `zellij-subagents setup`, which overwrites it. The example's children are pi
// processes, and may use it too. Each tells the pi above it of its own children, over a socket,
// and gets its orders back.

import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { Message } from "@earendil-works/pi-ai";
import {
  type Obey,
  type Order,
  type Receipt,
  type Message as Report,
  type Row,
  type Settle,
  takeOrder,
  toLine,
} from "./bridge.ts";

const VARIABLE = "ZELLIJ_SUBAGENTS_PI_PARENT";

interface Address {
  socket: string;
  /** Where the messages of children are kept. */
  records?: string;
}

/** The rows below each `subagent` call of one pi, by the call's id. */
export type Calls = Record<string, Row[]>;

/** What a child says of the agents below it. */
export interface Below {
  calls?: Calls;
  /** Their calls that wrote files, each after the id of the `subagent` call that it is below. */
  writes?: [string, Report][];
}

/** One line from a child. */
interface Told extends Below {
  mark?: string;
  ticket?: number;
  receipt?: Receipt;
}

/**
 * The example does not say which process is which child. Both ends see a child's first message,
 * though, and its time tells apart two that have the same task.
 */
export function markOf(first: Message): string {
  return createHash("sha256")
    .update(JSON.stringify([first.timestamp, first.content]))
    .digest("hex");
}

/** The connection to one child. */
export class Link {
  mark?: string;
  readonly #socket: Socket;
  readonly #open = new Map<number, Settle>();
  #tickets = 0;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  send(order: Order, settle: Settle): void {
    const ticket = ++this.#tickets;
    this.#open.set(ticket, settle);
    this.#socket.write(toLine({ ...order, ticket }));
  }

  take({ mark, ticket = 0, receipt }: Told): void {
    this.mark ??= mark;
    if (receipt) this.#open.get(ticket)?.(receipt);
    this.#open.delete(ticket);
  }

  expire(): void {
    for (const settle of this.#open.values()) settle("Expired");
  }
}

/** Listens only while a call runs, so that a pi that is killed seldom leaves a socket behind. */
export class Children {
  readonly links = new Set<Link>();
  readonly #onReport: (read: () => Below) => void;
  #open?: { server: Server; socket: string };

  constructor(onReport: (read: () => Below) => void) {
    this.#onReport = onReport;
  }

  listen(records: string | undefined): void {
    if (this.#open) return;
    const socket = join(mkdtempSync(join(tmpdir(), "zs-pi-")), "socket");
    const server = createServer((child) => this.#accept(child));
    server.on("error", () => {});
    this.#open = { server: server.listen(socket).unref(), socket };
    process.env[VARIABLE] = JSON.stringify({ socket, records } satisfies Address);
  }

  #accept(child: Socket): void {
    const link = new Link(child);
    this.links.add(link);
    child.on("error", () => {}).unref();
    child.on("close", () => this.links.delete(link) && link.expire());
    const read = (line: string) => {
      const told: Told = JSON.parse(line);
      link.take(told);
      return told;
    };
    const lines = createInterface({ input: child }).on("error", () => {});
    lines.on("line", (line) => this.#onReport(() => read(line)));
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

  /** Says which child this is, and takes orders from then on. */
  join(first: Message, obey: Obey): void {
    if (this.#socket) return;
    this.#socket = connect(this.#path)
      .on("error", () => {})
      .unref();
    const orders = createInterface({ input: this.#socket }).on("error", () => {});
    orders.on("line", (line) => takeOrder(line, obey, (fields) => this.#tell(fields)));
    this.#tell({ mark: markOf(first) });
  }

  send(calls: Calls, writes: Below["writes"]): void {
    if (Object.keys(calls).length > 0) this.#tell({ calls, writes });
  }

  #tell(told: Told): void {
    if (this.#socket?.writable) this.#socket.write(toLine(told));
  }
}
