// Installed by `zellij-subagents setup`, which overwrites it. What differs between OpenCode 1 and 2.

import type { Question, Row } from "./bridge.ts";

export interface Session extends Pick<Row, "id" | "name" | "cwd" | "model"> {
  parent?: string;
  tokens?: { input: number; output: number; reasoning: number; cache: Cached };
  cost?: number;
}

type Cached = { read: number; write: number };

/** OpenCode's server and this pane's screen. */
export interface Server {
  /** The session on the screen. Reactive. */
  shown(): string | undefined;
  show(id: string): void;
  complain(message: string): void;

  get(id: string): Promise<Session | undefined>;
  children(id: string): Promise<Session[]>;
  /** Which of these sessions are at work. Their open questions are known afterwards. */
  busy(ids: string[]): Promise<string[]>;
  questions(id: string): Question[];

  answer(id: string, key: string, reply: "once" | "reject", message?: string): Promise<unknown>;
  /** Gives the message's id. */
  steer(id: string, text: string): Promise<string>;
  cancel(id: string): Promise<unknown>;
}
