// Installed by `zellij-subagents setup`, which overwrites it. The children of `pi-subagents`. Each
// has a session file below its parent's. A background run also has a status, which has the last
// word; a foreground child's end is read from its session, and from its parent's call.

import { dirname, join } from "node:path";
import type { Message } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Status } from "./bridge.ts";
import type { ChildSession, Controls, State } from "./child-session.ts";
import { folderOf, headline } from "./messages.ts";
import type { Packages } from "./packages.ts";
import { label } from "./published.ts";
import * as files from "./run-files.ts";
import { textOf } from "./steering.ts";

const TOOL = "subagent";
const STATUSES: Record<string, Status> = {
  pending: "idle",
  queued: "idle",
  running: "running",
  complete: "done",
  completed: "done",
  failed: "failed",
  partial: "failed",
  rejected: "failed",
  paused: "cancelled",
  stopped: "cancelled",
};

/** Of the tool's result. */
interface Details {
  asyncDir?: string;
  results?: { sessionFile?: string; exitCode?: number; timedOut?: boolean; error?: string }[];
}

interface Child {
  session: ChildSession;
  parent?: Child;
  tail?: files.Tail;
  /** The background run that it is in, or was last in. */
  run?: string;
  /** What that run says of it, or else the result of its parent's call. */
  told?: State;
}

export function followRuns(
  pi: ExtensionAPI,
  packages: Packages,
  session: ExtensionContext["sessionManager"],
): void {
  const runs = new Runs(packages, session.getSessionFile());
  packages.looks.push(() => runs.look());
  // Background runs outlive a reload, and pi itself.
  for (const entry of session.getEntries()) {
    if (entry.type === "message") runs.adopt(detailsOf(entry.message as Message)?.asyncDir);
  }
  packages.on("subagent:async-started", ({ asyncDir }: Details) => runs.follow(asyncDir));
  // A slash command's run, which has no call.
  packages.on("subagent:slash:update", () => {});
  packages.on("subagent:slash:response", () => {});
  pi.on("tool_execution_start", ({ toolCallId, toolName }) => {
    if (toolName === TOOL) packages.wake(() => runs.calls.add(toolCallId));
  });
  pi.on("tool_execution_end", ({ toolCallId, result }) => {
    if (!runs.calls.has(toolCallId)) return;
    packages.wake(() => {
      runs.calls.delete(toolCallId);
      runs.takeResult(result?.details);
    });
  });
}

function detailsOf(message: Message | undefined): Details | undefined {
  const isResult = message?.role === "toolResult" && message.toolName === TOOL;
  return isResult ? (message.details as Details) : undefined;
}

function isLive(status: Status | undefined): boolean {
  return status === "running" || status === "idle";
}

/** The package puts words of its own around a task: about a fork, files to read, and the output. */
function taskOf(prompt: string): string | undefined {
  const task = prompt
    .replace(/^Task: (You are a delegated subagent.*\n\nTask:\n)?/, "")
    .replace(/^(\[(Read from|Write to): .*\n+)+/, "");
  return headline(task.split(/\s+---\s+\*\*Output:/)[0]);
}

class Runs {
  /** The main agent's open calls of the tool. */
  readonly calls = new Set<string>();
  readonly #packages: Packages;
  readonly #record?: string;
  readonly #children = new Map<string, Child>();
  /** The folders of the background runs that have not ended, each with who started it. */
  readonly #runs = new Map<string, Child | undefined>();
  /** The folders whose sessions are known, or were there before we looked. */
  readonly #searched = new Set<string>();

  constructor(packages: Packages, record: string | undefined) {
    this.#packages = packages;
    this.#record = record;
    for (const folder of record ? files.runFolders(folderOf(record)) : []) {
      this.#searched.add(folder);
    }
  }

  follow(folder: string | undefined, parent?: Child): void {
    if (typeof folder === "string") this.#runs.set(folder, parent);
  }

  /** Follows a run that may be an old one. */
  adopt(folder: string | undefined, parent?: Child): void {
    const state = typeof folder === "string" ? files.readStatus(folder)?.state : undefined;
    if (isLive(STATUSES[state ?? ""])) this.follow(folder, parent);
  }

  takeResult(details: Details | undefined, parent?: Child): void {
    this.#search(parent);
    for (const { sessionFile, exitCode = 0, timedOut, error } of details?.results ?? []) {
      const child = sessionFile ? this.#withFile(sessionFile) : undefined;
      if (!child || child.run) continue;
      this.#read(child);
      // The package also fails a child whose report it rejects.
      const isFailed = timedOut || (exitCode > 0 && child.session.ending?.status !== "cancelled");
      if (isFailed) child.told = { status: "failed", reason: error };
    }
  }

  look(): boolean {
    const live = [...this.#children.values()].filter(({ session }) => session.isLive);
    const stirred = new Set(live);
    // The statuses come first, so that an ended child's session is whole when it is read.
    for (const [folder, parent] of this.#runs) this.#readRun(folder, parent, stirred);
    this.#search(undefined);
    for (const child of this.#children.values()) {
      if (!child.session.isLive && !stirred.has(child) && child.run) continue;
      this.#read(child);
      if (child.session.isLive) this.#search(child);
      // A fork's file is made before its launch, which may fail.
      child.session.isHidden = !child.run && child.session.row.activity === undefined;
      if (!child.parent) child.session.row.cancel_only = !child.run;
      child.session.become(child.told ?? this.#stateOf(child));
    }
    return this.#runs.size > 0 || this.calls.size > 0;
  }

  /** Of a foreground child. */
  #stateOf({ session: { ending }, parent }: Child): State {
    const calls = parent?.session.row.tools?.filter(({ name }) => name === TOOL);
    const isAwaited = calls ? calls.some(({ state }) => state === "running") : this.calls.size > 0;
    const isOrphan = parent && !parent.session.isLive;
    // pi may yet retry after an error.
    if (ending && (ending.status !== "failed" || !isAwaited || isOrphan)) return ending;
    return { status: isOrphan ? "lost" : "running" };
  }

  #readRun(folder: string, parent: Child | undefined, stirred: Set<Child>): void {
    const run = files.readStatus(folder);
    const state = run ? (STATUSES[run.state] ?? "running") : "lost";
    if (!isLive(state)) this.#runs.delete(folder);
    for (const child of this.#children.values()) {
      if (child.run === folder) child.told = { status: state, reason: run?.error };
    }
    if (!run) return;
    for (const [index, step] of (run.steps ?? []).entries()) {
      // A workflow's children have runs of their own.
      if (run.mode === "workflow") {
        const isNew = step.async && step.runId && isLive(STATUSES[step.status]);
        if (isNew) this.adopt(join(dirname(folder), step.runId ?? ""), parent);
        continue;
      }
      const own = STATUSES[step.status] ?? "running";
      // Until it names its session, it could be more work for a child that we know.
      if (!step.sessionFile && own === "idle" && isLive(state)) continue;
      const child = this.#child(step.sessionFile, { run: run.runId, index }, parent);
      const status = isLive(own) && !isLive(state) ? state : own;
      Object.assign(child, { run: folder, told: { status, reason: step.error ?? run.error } });
      const { row } = child.session;
      row.name = label(step.agent);
      row.context_limit = step.contextLimit;
      const task = step.sessionName?.slice(step.agent.length + 2);
      if (task && !task.startsWith("You are ")) row.activity ??= taskOf(task);
      const childId = (run.steps?.length ?? 0) > 1 ? `step:${index}` : undefined;
      child.session.controls = this.#controls(run.runId, index, { childId });
      stirred.add(child);
    }
  }

  #search(parent: Child | undefined): void {
    const record = parent ? parent.tail?.file : this.#record;
    for (const folder of record ? files.runFolders(folderOf(record)) : []) {
      for (const file of this.#searched.has(folder) ? [] : files.sessionsIn(folder)) {
        const place = files.placeOf(file);
        if (!place) continue;
        this.#searched.add(folder);
        const child = this.#child(file, place, parent);
        if (!child.run) child.session.controls = this.#controls(place.run, place.index);
      }
    }
  }

  #withFile(file: string): Child | undefined {
    return [...this.#children.values()].find(({ tail }) => tail?.file === file);
  }

  /** More work comes as a new run in the old session, so the first run names the child. */
  #child(file: string | undefined, place: { run: string; index: number }, parent?: Child): Child {
    const { run, index } = (file && files.placeOf(file)) || place;
    const id = index > 0 ? `${run}:${index}` : run;
    let child = (file && this.#withFile(file)) || this.#children.get(id);
    if (!child) {
      child = { session: this.#packages.add(id), parent };
      child.session.row.parent = parent?.session.row.id;
      // The package does not find a background child's own children by their ids.
      if (parent) child.session.row.watch_only = true;
      this.#children.set(id, child);
    }
    if (file) child.tail ??= new files.Tail(file);
    return child;
  }

  #read(child: Child): void {
    const { session, tail } = child;
    for (const entry of tail?.read() ?? []) {
      session.row.record = tail?.file;
      const message = session.take(entry);
      if (entry.type === "session_info" && session.owns(entry) && !child.run) {
        session.row.name = label(files.agentOf(entry.name ?? ""));
      }
      if (message?.role === "user") session.row.activity ??= taskOf(textOf(message));
      const details = detailsOf(message);
      if (details?.asyncDir) this.adopt(details.asyncDir, child);
      else if (details) this.takeResult(details, child);
    }
  }

  /** Only a background run can be stopped. A foreground one is paused instead. */
  #controls(id: string, index: number, stop?: object): Controls {
    const ask = (method: string, params: object = {}) => {
      const fields = { version: 1, method, params: { id, ...params } };
      return this.#packages.request("subagents:rpc:v1:request", "subagents:rpc:v1:reply", fields);
    };
    return {
      steer: (message) => ask("steer", { index, message }),
      cancel: () => ask(stop ? "stop" : "interrupt", stop),
    };
  }
}
