// Installed by `zellij-subagents setup`, which overwrites it. Keeps a bridge for each main
// session of this pane.

import { Bridge, refusal } from "./bridge.ts";
import type { Server } from "./client.ts";
import { obey } from "./orders.ts";
import { Sessions } from "./sessions.ts";

/** Lets OpenCode's own state take an event in first, and folds a burst into one snapshot. */
const SETTLE_MS = 20;

export class Reporter {
  readonly sessions: Sessions;
  readonly #server: Server;
  readonly #bridges = new Map<string, Bridge>();
  #orders = Promise.resolve();
  #due = false;
  #closed = false;
  /** On the screen, but the server could not tell of it. It is asked again at its next event. */
  #unknown?: string;

  constructor(server: Server) {
    this.#server = server;
    this.sessions = new Sessions(server, () => this.#schedule());
  }

  /** Makes a change and reports the result. Nothing that goes wrong here reaches OpenCode. */
  apply(change: () => unknown): void {
    try {
      Promise.resolve(change()).catch(() => {});
      if (this.#unknown && this.#unknown === this.#server.shown()) this.noticeShown(this.#unknown);
    } catch {}
    this.#schedule();
  }

  noticeShown(id: string | undefined): void {
    const askAgain = () => {
      this.#unknown = id;
    };
    this.#unknown = undefined;
    this.apply(() => id && this.sessions.adopt(id).catch(askAgain));
  }

  close(): void {
    this.#closed = true;
    for (const bridge of this.#bridges.values()) bridge.close();
  }

  #schedule(): void {
    if (this.#due) return;
    this.#due = true;
    setTimeout(() => {
      this.#due = false;
      try {
        if (!this.#closed) this.#report();
      } catch {}
    }, SETTLE_MS);
  }

  #report(): void {
    for (const [root, snapshot] of this.sessions.takeSnapshots()) {
      const bridge = this.#bridges.get(root) ?? this.#connect(root);
      bridge.send(snapshot);
    }
    for (const [root, bridge] of this.#bridges) {
      if (this.sessions.isOurs(root)) continue;
      bridge.close();
      this.#bridges.delete(root);
    }
  }

  #connect(root: string): Bridge {
    const bridge = new Bridge("opencode", root, (order, settle) => {
      // One at a time: a parent must have stopped before its child does.
      this.#orders = this.#orders
        .then(() => obey(this.#server, this.sessions, root, order, settle))
        .catch((error: unknown) => settle(refusal(error)));
    });
    this.#bridges.set(root, bridge);
    return bridge;
  }
}
