// Installed by `zellij-subagents setup`, which overwrites it. What differs between OpenCode 1 and 2.

import type { Answer, Question, Row, Status } from "./bridge.ts";

export interface Session extends Pick<Row, "id" | "name" | "cwd" | "model"> {
  parent?: string;
  tokens?: { input: number; output: number; reasoning: number; cache: Cached };
  cost?: number;
  /** How and when its latest run ended. Only version 2 keeps that. */
  ending?: { status: Status; at: number };
}

export type Used = Required<Pick<Session, "tokens" | "cost">>;
type Cached = { read: number; write: number };

/** OpenCode's server and this pane's screen. */
export interface Server {
  /** The session on the screen. Reactive. */
  shown(): string | undefined;
  show(id: string): void;

  get(id: string): Promise<Session | undefined>;
  children(id: string): Promise<Session[]>;
  /** The requests that a fork has in its totals and that were copied from another session. */
  copied?(id: string): Promise<Used[]>;
  /** Which of these sessions are at work. Their open questions are known afterwards. */
  busy(ids: string[]): Promise<string[]>;
  questions(id: string): Question[];
  contextLimit(id: string): number | undefined;
  plan(id: string): Row["plan"];

  /** `answer.text` says why not. */
  answer(id: string, answer: Answer): Promise<unknown>;
  /** Gives the message's id. With `wake`, a session that is at rest starts a turn for it. */
  steer(id: string, text: string, wake: boolean): Promise<string>;
  /** Adds a message that is not a person's own to the session's next request, and gives its id. */
  notify(id: string, text: string): Promise<string>;
  /** Takes back a message that no request has carried. */
  withdraw(id: string, message: string): Promise<unknown>;
  /** False if it was not at work. */
  cancel(id: string): Promise<boolean>;
}

/** Without a message a refusal ends the agent's whole turn. */
export function permissionReply({ allow, always, text }: Answer) {
  if (allow) return { reply: always ? "always" : "once" } as const;
  return { reply: "reject", message: text || "A person denied this request." } as const;
}

/** What OpenCode would remember of a request that is allowed always. */
export function remembered(action: string, patterns: string[], lasting: string) {
  if (patterns.length === 0) return undefined;
  return `${patterns.join() === "*" ? `every ${action}` : `${action} ${patterns.join(", ")}`}, ${lasting}`;
}

interface Asked {
  question: string;
  options: { label: string; description?: string }[];
}

/** A question of the model's. One without options needs an answer that is typed in OpenCode. */
export function multipleChoice(key: string, asked: Asked[]): Question {
  const explain = ({ label, description }: Asked["options"][number]) =>
    description ? [`${label}: ${description}`] : [];
  return {
    key,
    text: asked[0]?.question ?? "",
    input: asked.flatMap(({ options }) => options.flatMap(explain)).join("\n"),
    answerable: asked.length > 0 && asked.every(({ options }) => options.length > 0),
    choices: asked.map(({ question, options }) => ({
      question,
      options: options.map(({ label }) => label),
    })),
  };
}

/** The change that a request to edit would make. */
export function diffOf(metadata: Record<string, unknown> = {}): string | undefined {
  const files: { patch?: unknown; movePath?: unknown }[] = Array.isArray(metadata.files)
    ? metadata.files
    : [{ patch: metadata.diff }];
  const patches = files.map(({ patch, movePath }) => {
    if (typeof patch !== "string") return undefined;
    return patch.replace(/^Index: .*\n=+\n/, "") + (movePath ? `\nMoved to ${movePath}` : "");
  });
  return patches.length > 0 && patches.every(Boolean) ? patches.join("\n") : undefined;
}
