// Installed by `zellij-subagents setup`, which overwrites it. Reports pi and its children.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Bridge, type Row, withTool } from "./bridge.ts";
import { Parent } from "./nesting.ts";
import { readPublished } from "./published.ts";
import { followSubagents, mainArguments, type Report } from "./subagent-tool.ts";
import { addUsage, recount } from "./usage.ts";

const CHANNELS = ["subshell:subagents", "zellij:subagents"];
/** Holds the pid of the pi that reports. The children that it starts inherit it. */
const REPORTER = "ZELLIJ_SUBAGENTS_PI";

export default function (pi: ExtensionAPI): void {
  process.env[REPORTER] ||= String(process.pid);
  if (process.env[REPORTER] === String(process.pid)) reportToBridge(pi);
  else reportToParent(pi);
}

/** Applies a change and sends the result. Nothing that goes wrong in either reaches pi. */
function reporter(send: () => void): Report {
  return (change) => {
    try {
      change();
      send();
    } catch {}
  };
}

function reportToParent(pi: ExtensionAPI): void {
  const parent = Parent.find();
  if (!parent) return;
  const report = reporter(() => parent.send(progress.calls()));
  const progress = followSubagents(pi, report);
  progress.records = parent.records;
}

function reportToBridge(pi: ExtensionAPI): void {
  const main: Row = { id: "main", status: "idle" };
  const published = new Map<string, Row[]>();
  let bridge: Bridge | undefined;
  /** The error of the latest reply, which pi may yet retry. */
  let error: string | undefined;

  const report = reporter(() => {
    // A publisher may use both names, so that older listeners hear it too.
    const rows = new Map([...published.values()].flat().map((row) => [row.id, row]));
    bridge?.send({ main, agents: [...Object.values(progress.calls()).flat(), ...rows.values()] });
  });
  const progress = followSubagents(pi, report);

  const subscriptions = CHANNELS.map((channel) =>
    pi.events.on(channel, (snapshot) =>
      report(() => published.set(channel, readPublished(snapshot))),
    ),
  );
  pi.on("session_start", (_, { sessionManager: session, cwd }) =>
    report(() => {
      bridge ??= new Bridge("pi", session.getSessionId());
      Object.assign(main, { cwd, record: session.getSessionFile() });
      // A session that pi does not keep leaves no record of its children either.
      progress.records = main.record && `${main.record.replace(/\.jsonl$/, "")}/subagents`;
      recount(main, session);
    }),
  );
  pi.on("session_shutdown", ({ reason }) => {
    for (const unsubscribe of subscriptions) unsubscribe();
    bridge?.close(reason !== "reload");
  });
  pi.on("agent_start", (_, context) =>
    report(() => {
      Object.assign(main, { status: "running", reason: undefined, model: context.model?.id });
      error = undefined;
      progress.forgetEnded();
    }),
  );
  // Not `agent_end`, after which pi may retry, compact or take a queued message.
  pi.on("agent_settled", ({ aborted }, context) =>
    report(() => {
      Object.assign(main, { status: "idle", reason: aborted ? undefined : error });
      recount(main, context.sessionManager);
    }),
  );
  pi.on("session_compact", (_, context) => report(() => recount(main, context.sessionManager)));
  pi.on("ui_prompt_start", ({ title }) =>
    report(() => {
      main.questions = [{ key: String(Date.now()), text: title ?? "pi is asking something" }];
    }),
  );
  pi.on("ui_prompt_end", () => report(() => Object.assign(main, { questions: [] })));
  pi.on("message_end", ({ message }) =>
    report(() => {
      if (message.role !== "assistant") return;
      error = message.stopReason === "error" ? message.errorMessage || "error" : undefined;
      addUsage(main, message.usage);
      main.context = message.usage.totalTokens || main.context;
    }),
  );
  pi.on("tool_execution_start", ({ toolCallId: id, toolName: name, args }) =>
    report(() => {
      const input = mainArguments(args);
      main.tools = withTool(main.tools ?? [], { id, name, input, state: "running" });
    }),
  );
  pi.on("tool_execution_end", ({ toolCallId, isError }) =>
    report(() => {
      const call = main.tools?.find(({ id }) => id === toolCallId);
      if (call) call.state = isError ? "failed" : "done";
    }),
  );
}
