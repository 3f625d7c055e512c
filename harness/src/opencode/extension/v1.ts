// Installed by `zellij-subagents setup`, which overwrites it. OpenCode 1's API and events.

import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import type { Event, Session as Info, Part, ToolPart } from "@opencode-ai/sdk/v2";
import type { Question } from "./bridge.ts";
import type { Server, Session } from "./client.ts";
import type { Reporter } from "./reporter.ts";

const STRICT = { throwOnError: true } as const;

export function nameOf(info: Info): string {
  return info.title.replace(/ \(@[^)]* subagent\)$/, "");
}

function sessionOf(info: Info): Session {
  const { id, parentID: parent, directory: cwd, tokens, cost } = info;
  return { id, parent, name: nameOf(info), cwd, model: info.model?.id, tokens, cost };
}

function isCall(id: string | undefined): (part: Part) => part is ToolPart {
  return (part): part is ToolPart => part.type === "tool" && part.callID === id;
}

function questionsOf({ state }: TuiPluginApi, id: string): Question[] {
  const permissions = state.session
    .permission(id)
    .map(({ id, permission, patterns, metadata, tool }) => ({
      key: id,
      text: `Allow ${permission}: ${patterns.join(", ")}`,
      input: state.part(tool?.messageID ?? "").find(isCall(tool?.callID))?.state.input ?? metadata,
      answerable: true,
    }));
  const questions = state.session
    .question(id)
    .map(({ id, questions }) => ({ key: id, text: questions[0]?.question ?? "" }));
  return [...permissions, ...questions];
}

export function serverOf(api: TuiPluginApi): Server {
  return {
    shown() {
      const route = api.route.current;
      const id = route.name === "session" && "params" in route && route.params?.sessionID;
      return typeof id === "string" ? id : undefined;
    },
    show: (sessionID) => api.route.navigate("session", { sessionID }),
    complain: (message) => api.ui.toast({ variant: "error", title: "zellij-subagents", message }),
    async get(sessionID) {
      const { data } = await api.client.session.get({ sessionID });
      return data && sessionOf(data);
    },
    async children(sessionID) {
      return (await api.client.session.children({ sessionID })).data?.map(sessionOf) ?? [];
    },
    async busy(ids) {
      const { data } = await api.client.session.status({}, STRICT);
      return ids.filter((id) => (data[id]?.type ?? "idle") !== "idle");
    },
    questions: (id) => questionsOf(api, id),
    answer: (_, requestID, reply, message) =>
      api.client.permission.reply({ requestID, reply, message }, STRICT),
    async steer(sessionID, text) {
      const { agent, model } = (await api.client.session.get({ sessionID }, STRICT)).data;
      const { data } = await api.client.session.prompt(
        {
          sessionID,
          agent,
          model: model && { providerID: model.providerID, modelID: model.id },
          noReply: true,
          parts: [{ type: "text", text }],
        },
        STRICT,
      );
      return data.info.id;
    },
    cancel: (sessionID) => api.client.session.abort({ sessionID }, STRICT),
  };
}

export function listen(api: TuiPluginApi, reporter: Reporter): void {
  const { sessions } = reporter;
  const on = <T extends Event["type"]>(type: T, take: (it: Extract<Event, { type: T }>) => void) =>
    api.event.on(type, (event) => reporter.apply(() => take(event)));
  on("session.created", ({ properties }) => sessions.track(sessionOf(properties.info)));
  on("session.updated", ({ properties }) => sessions.track(sessionOf(properties.info)));
  on("session.deleted", ({ properties }) => sessions.forget(properties.info.id));
  on("session.status", ({ properties: { sessionID, status } }) => {
    if (status.type !== "idle") sessions.start(sessionID);
    else if (sessions.get(sessionID)?.status === "running") sessions.end(sessionID, "done");
  });
  on("session.error", ({ properties: { sessionID = "", error } }) => {
    // After an overflow OpenCode compacts the session and goes on.
    if (!error || error.name === "ContextOverflowError") return;
    if (error.name === "MessageAbortedError") sessions.end(sessionID, "cancelled");
    else sessions.end(sessionID, "failed", String(error.data.message ?? error.name));
  });
  /** By session, the id of its latest prompt. A part does not say whose it is. */
  const prompts = new Map<string, string>();
  let lastText: string | undefined;
  on("message.updated", ({ properties: { info } }) => {
    if (info.role === "user" && info.id > (prompts.get(info.sessionID) ?? "")) {
      prompts.set(info.sessionID, info.id);
    }
    const tracked = sessions.get(info.sessionID);
    if (!tracked || info.role !== "assistant") return;
    tracked.context = info.tokens.total || tracked.context;
    sessions.noteDelivered(info.sessionID, info.parentID);
  });
  on("message.part.updated", ({ properties: { part } }) => {
    const isPrompt = part.messageID === prompts.get(part.sessionID);
    if (part.type === "text" && (isPrompt || part.time?.end) && part.id !== lastText) {
      lastText = part.id;
      sessions.addMessage(part.sessionID, isPrompt ? "prompt" : "reply", part.text);
    }
    if (part.type !== "tool" || part.state.status === "pending") return;
    const { status, input } = part.state;
    const state = ({ running: "running", completed: "done", error: "failed" } as const)[status];
    sessions.setTool(part.sessionID, { id: part.callID, name: part.tool, input, state });
  });
  // The questions are read from OpenCode's own state.
  for (const type of [
    "permission.asked",
    "permission.replied",
    "question.asked",
    "question.replied",
    "question.rejected",
  ] as const) {
    on(type, () => {});
  }
}
