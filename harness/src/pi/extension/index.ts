// Installed by `zellij-subagents setup`, which overwrites it. Reports pi and its children.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { announceEdits, writes } from "./before-edit.ts";
import { Bridge, type Message, type Obey, type Row, withTool } from "./bridge.ts";
import { folderOf, started } from "./messages.ts";
import { Parent } from "./nesting.ts";
import { Packages } from "./packages.ts";
import { followRuns } from "./pi-subagents.ts";
import { readPublished } from "./published.ts";
import { steering } from "./steering.ts";
import { followSubagents, type Report } from "./subagent-tool.ts";
import { followAgents, joinAsAgent } from "./tintinweb.ts";
import { addUsage, recount } from "./usage.ts";

const CHANNELS = ["subshell:subagents", "zellij:subagents"];
/** Holds the pid of the pi that reports. The children that it starts inherit it. */
const REPORTER = "ZELLIJ_SUBAGENTS_PI";
const NOT_TAKEN = { Refused: "pi takes no such order." };

export default function (pi: ExtensionAPI): void {
  announceEdits(pi);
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
  const report = reporter(() => parent.send(progress.calls(), progress.takeWrites()));
  const progress = followSubagents(pi, report);
  progress.records = parent.records;
  const { steer, expire } = steering(pi);
  const obey =
    (context: ExtensionContext): Obey =>
    (order, settle) => {
      if (order.agent !== null) return progress.pass(order, settle);
      // Its one turn is over, and it is about to exit.
      if (context.isIdle()) return settle("Expired");
      if (order.order === "steer") return steer(order.text, settle);
      if (order.order !== "cancel") return settle(NOT_TAKEN);
      // pi would still add a queued message to the conversation, though no model sees it.
      expire();
      context.abort();
      settle("Delivered");
    };
  pi.on("message_end", ({ message }, context) => {
    if (message.role === "user") report(() => parent.join(message, obey(context)));
  });
}

function reportToBridge(pi: ExtensionAPI): void {
  const main: Row = { id: "main", status: "idle" };
  const published = new Map<string, Row[]>();
  const ownWrites: Message[] = [];
  let bridge: Bridge | undefined;
  /** The error of the latest reply, which pi may yet retry. */
  let error: string | undefined;

  const report = reporter(() => {
    // A publisher may use both names, so that older listeners hear it too.
    const rows = new Map([...published.values()].flat().map((row) => [row.id, row]));
    const agents = [
      ...Object.values(progress.calls()).flat(),
      ...packages.rows(),
      ...rows.values(),
    ];
    const below = [...progress.takeWrites().map(([, write]) => write), ...packages.takeWrites()];
    bridge?.send({ main, agents, messages: [...ownWrites.splice(0), ...below] });
  });
  const progress = followSubagents(pi, report);
  const packages = new Packages(pi, report);
  const { steer } = steering(pi);
  const obey: Obey = (order, settle) => {
    if (order.agent !== null) (packages.has(order.agent) ? packages : progress).pass(order, settle);
    else if (order.order === "steer") steer(order.text, settle);
    else settle(NOT_TAKEN);
  };

  const subscriptions = CHANNELS.map((channel) =>
    pi.events.on(channel, (snapshot) =>
      report(() => published.set(channel, readPublished(snapshot))),
    ),
  );
  pi.on("session_start", (_, context) =>
    report(() => {
      if (bridge || joinAsAgent(pi, context)) return;
      const { sessionManager: session, cwd } = context;
      bridge = new Bridge("pi", session.getSessionId(), obey);
      Object.assign(main, { cwd, record: session.getSessionFile(), title: pi.getSessionName() });
      // A session that pi does not keep leaves no record of its children either.
      progress.records = main.record && `${folderOf(main.record)}/subagents`;
      recount(main, session);
      followAgents(pi, packages, main.record);
      followRuns(pi, packages, session);
      // Before the first snapshot, which ends every child that it does not list.
      packages.look();
    }),
  );
  pi.on("session_info_changed", ({ name = "" }) =>
    report(() => Object.assign(main, { title: name })),
  );
  pi.on("session_shutdown", ({ reason }) => {
    for (const unsubscribe of subscriptions) unsubscribe();
    packages.close();
    bridge?.close(reason !== "reload");
  });
  pi.on("agent_start", (_, context) =>
    report(() => {
      Object.assign(main, { status: "running", reason: undefined, model: context.model?.id });
      main.context_limit = context.model?.contextWindow;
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
      main.tools = withTool(main.tools ?? [], started(id, name, args));
    }),
  );
  pi.on("tool_result", ({ toolCallId: id, toolName: name, input, isError }) => {
    const wrote = { id, name, input, state: isError ? "failed" : "done" } as const;
    if (writes(name)) report(() => ownWrites.push({ wrote }));
  });
  pi.on("tool_execution_end", ({ toolCallId, isError }) =>
    report(() => {
      const call = main.tools?.find(({ id }) => id === toolCallId);
      if (call) call.state = isError ? "failed" : "done";
    }),
  );
}
