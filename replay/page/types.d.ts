// Written by bridge/src/reports/page. Times are microseconds since the Unix epoch.

export type Status = "running" | "waiting" | "idle" | "done" | "failed" | "cancelled" | "lost";

export interface Recording {
  content: boolean;
  start: number;
  end: number;
  /** Explains the marks on costs. */
  cost_note: string | null;
  /** Each is followed by its descendants. */
  agents: Agent[];
}

export interface Agent {
  id: string;
  /** The `id` of its `TreeRow`. */
  row_id: string;
  /** An index into `agents`. */
  parent: number | null;
  depth: number;
  name: string;
  /** What a child was asked to do, unless its name says that. */
  task: string | null;
  /** Null for a main agent of which only the children are known. */
  status: Status | null;
  reason: string | null;
  start: number;
  end: number;
  spawned_by: string | null;
  /** All that it used, with what only its harness's total shows. */
  tokens: string | null;
  cost: string | null;
  subtree_cost: string | null;
  /** Label and value of each fact that is known. */
  facts: [string, string][];
  /** Its own edits, joined by file. */
  files: FileChange[];
  /** What may be missing from them. */
  files_note: string | null;
  steps: Step[];
}

export interface FileChange {
  path: string;
  from: string | null;
  kind: string;
  added: number | null;
  removed: number | null;
  /** The hunks of a unified diff. */
  diff: string | null;
}

export type Step = Message | Call;

export interface Message {
  kind: "prompt" | "reply" | "thinking" | "notice";
  at: number;
  text: string;
}

export interface Call {
  kind: "call";
  at: number;
  id: string;
  name: string;
  summary: string;
  input: string | null;
  result: string | null;
  end: number | null;
  failed: boolean;
  files: FileChange[];
}

/** An agent at one moment, from the reducer. */
export interface TreeRow {
  id: string;
  status: Status;
  /** The name of the tool that it is calling. */
  tool: string | null;
  /** Its question, or what its call is about, or why it ended. */
  doing: string | null;
  tokens: string | null;
}

/** An agent, and one of its steps or none. */
export interface Spot {
  agent: Agent;
  step?: Step | undefined;
}
