// Installed by `zellij-subagents setup`, which overwrites it. The files that `pi-subagents` keeps
// of its runs. One that is missing or cannot be read says nothing.

import { closeSync, openSync, readdirSync, readFileSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import type { FileEntry } from "@earendil-works/pi-coding-agent";

/** One child of a background run. */
export interface Step {
  agent: string;
  status: string;
  /** `AGENT: TASK`, cut short. */
  sessionName?: string;
  sessionFile?: string;
  contextLimit?: number;
  error?: string;
  /** In a workflow: the child's own run, and whether that is in the background. */
  runId?: string;
  async?: boolean;
}

export interface RunStatus {
  runId: string;
  mode: string;
  state: string;
  error?: string;
  steps?: Step[];
}

function attempt<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export function readStatus(folder: string): RunStatus | undefined {
  return attempt(() => JSON.parse(readFileSync(join(folder, "status.json"), "utf8")));
}

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/;
/** `RUN/run-INDEX/session.jsonl`, or `forks/RUN/NAME.jsonl`. */
const PLACE = new RegExp(`/(${UUID.source})/(?:run-(\\d+)/)?[^/]+$`);
const SESSION_NAME = new RegExp(`^subagent-(.+)-${UUID.source}|^([^:]+)`);

/** The run that began a session, and the child's place in it. */
export function placeOf(file: string): { run: string; index: number } | undefined {
  const [, run, index = "0"] = PLACE.exec(file) ?? [];
  return run ? { run, index: Number(index) } : undefined;
}

/** A session's name is `subagent-AGENT-RUN-N`, or beside `pi-intercom` it is `AGENT: TASK`. */
export function agentOf(sessionName: string): string | undefined {
  const [, routed, plain] = SESSION_NAME.exec(sessionName) ?? [];
  return routed ?? plain;
}

function inside(folder: string): string[] {
  return (attempt(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));
}

/** The folders of the runs that a session has started. */
export function runFolders(parent: string): string[] {
  const all = [...inside(parent), ...inside(join(parent, "forks"))];
  return all.filter((folder) => placeOf(`${folder}/file`));
}

export function sessionsIn(run: string): string[] {
  const paths = inside(run).flatMap((path) => (/\/run-\d+$/.test(path) ? inside(path) : path));
  return paths.filter((path) => path.endsWith(".jsonl"));
}

/** A session's file, which another process is writing. */
export class Tail {
  readonly file: string;
  #offset = 0;

  constructor(file: string) {
    this.file = file;
  }

  /** The whole lines that have been added. */
  read(): FileEntry[] {
    const added = attempt(() => this.#added()) ?? Buffer.alloc(0);
    const whole = added.subarray(0, added.lastIndexOf("\n") + 1);
    this.#offset += whole.length;
    const lines = whole.toString().split("\n").slice(0, -1);
    return lines.flatMap((line) => attempt<FileEntry>(() => JSON.parse(line)) ?? []);
  }

  #added(): Buffer | undefined {
    const length = statSync(this.file).size - this.#offset;
    if (length <= 0) return undefined;
    const [bytes, file] = [Buffer.alloc(length), openSync(this.file, "r")];
    try {
      return bytes.subarray(0, readSync(file, bytes, 0, length, this.#offset));
    } finally {
      closeSync(file);
    }
  }
}
