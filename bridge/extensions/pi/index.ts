// Installed by `zellij-subagents setup`, which overwrites it. Reports pi and its children.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Bridge, type Row, withTool } from "./bridge.ts";
import { readPublished } from "./published.ts";
import { mainArguments, Progress } from "./subagent-tool.ts";

const CHANNELS = ["subshell:subagents", "zellij:subagents"];
/** Holds the pid of the pi that reports. The children that it starts inherit it and stay quiet. */
const REPORTER = "ZELLIJ_SUBAGENTS_PI";

export default function (pi: ExtensionAPI): void {
  process.env[REPORTER] ||= String(process.pid);
  if (process.env[REPORTER] !== String(process.pid)) return;

  const main: Row = { id: "main", status: "idle" };
  const published = new Map<string, Row[]>();
  const progress = new Progress();
  let bridge: Bridge | undefined;

  /** Applies a change and reports the result. Nothing that goes wrong here reaches pi. */
  function report(change: () => void): void {
    try {
      change();
      // A publisher may use both names, so that older listeners hear it too.
      const rows = new Map([...published.values()].flat().map((row) => [row.id, row]));
      bridge?.send({ main, agents: [...progress.rows(), ...rows.values()] });
    } catch {}
  }

  const subscriptions = CHANNELS.map((channel) =>
    pi.events.on(channel, (snapshot) =>
      report(() => published.set(channel, readPublished(snapshot))),
    ),
  );
  pi.on("session_start", (_, context) =>
    report(() => {
      bridge ??= new Bridge("pi", context.sessionManager.getSessionId());
      progress.keepRecordsBeside(context.sessionManager.getSessionFile());
    }),
  );
  pi.on("session_shutdown", () => {
    for (const unsubscribe of subscriptions) unsubscribe();
    bridge?.close();
  });
  pi.on("agent_start", (_, context) =>
    report(() => {
      Object.assign(main, { status: "running", model: context.model?.id });
      progress.forgetEnded();
    }),
  );
  pi.on("agent_end", () => report(() => Object.assign(main, { status: "idle" })));
  pi.on("ui_prompt_start", ({ title }) =>
    report(() => {
      main.questions = [{ key: String(Date.now()), text: title ?? "pi is asking something" }];
    }),
  );
  pi.on("ui_prompt_end", () => report(() => Object.assign(main, { questions: [] })));
  pi.on("message_end", ({ message }) =>
    report(() => {
      if (message.role !== "assistant") return;
      const { usage } = message;
      main.tokens ??= { input: 0, output: 0, cache_read: 0, cache_write: 0 };
      main.tokens.input += usage.input;
      main.tokens.output += usage.output;
      main.tokens.cache_read += usage.cacheRead;
      main.tokens.cache_write += usage.cacheWrite;
      main.context = usage.totalTokens;
      main.cost_usd = (main.cost_usd ?? 0) + usage.cost.total || undefined;
    }),
  );
  pi.on("tool_execution_start", ({ toolCallId: id, toolName: name, args }) =>
    report(() => {
      main.tools = withTool(main.tools ?? [], {
        id,
        name,
        input: mainArguments(args),
        state: "running",
      });
    }),
  );
  pi.on("tool_execution_update", ({ toolCallId, toolName, partialResult }) => {
    if (toolName === "subagent") report(() => progress.update(toolCallId, partialResult?.details));
  });
  pi.on("tool_execution_end", ({ toolCallId, toolName, result, isError }) =>
    report(() => {
      const call = main.tools?.find(({ id }) => id === toolCallId);
      if (call) call.state = isError ? "failed" : "done";
      if (toolName === "subagent") progress.finish(toolCallId, result?.details, isError);
    }),
  );
}
