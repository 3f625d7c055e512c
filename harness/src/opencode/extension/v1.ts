// Installed by `zellij-subagents setup`, which overwrites it. OpenCode 1's API and events.

import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import type { Event, Session as Info, Part, ToolPart } from "@opencode-ai/sdk/v2";
import type { Question } from "./bridge.ts";
import {
  diffOf,
  multipleChoice,
  permissionReply,
  remembered,
  type Server,
  type Session,
} from "./client.ts";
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
    .map(({ id, permission, patterns, metadata, always, tool }) => ({
      key: id,
      text: `Allow ${permission}: ${patterns.join(", ")}`,
      input: state.part(tool?.messageID ?? "").find(isCall(tool?.callID))?.state.input ?? metadata,
      diff: permission === "edit" ? diffOf(metadata) : undefined,
      answerable: true,
      always: remembered(permission, always, "until OpenCode is restarted"),
    }));
  const questions = state.session
    .question(id)
    .map(({ id, questions }) => multipleChoice(id, questions));
  return [...permissions, ...questions];
}

export function serverOf(api: TuiPluginApi): Server {
  /** Stores a message without starting a turn, and gives its address. */
  const add = async (sessionID: string, text: string, synthetic?: boolean) => {
    const { agent, model } = (await api.client.session.get({ sessionID }, STRICT)).data;
    const to = {
      sessionID,
      agent,
      model: model && { providerID: model.providerID, modelID: model.id },
      variant: model?.variant,
    };
    const parts = [{ type: "text", text, synthetic } as const];
    const { data } = await api.client.session.prompt({ ...to, noReply: true, parts }, STRICT);
    return { ...to, messageID: data.info.id };
  };
  return {
    shown() {
      const route = api.route.current;
      const id = route.name === "session" && "params" in route && route.params?.sessionID;
      return typeof id === "string" ? id : undefined;
    },
    show: (sessionID) => api.route.navigate("session", { sessionID }),
    async get(sessionID) {
      const { data } = await api.client.session.get({ sessionID });
      return data && sessionOf(data);
    },
    async children(sessionID) {
      return (await api.client.session.children({ sessionID })).data?.map(sessionOf) ?? [];
    },
    async copied(sessionID) {
      const began = (await api.client.session.get({ sessionID })).data?.time.created ?? 0;
      const { data = [] } = await api.client.session.messages({ sessionID });
      const older = data.filter(({ info }) => info.time.created < began);
      return older.flatMap(({ parts }) => parts.filter((part) => part.type === "step-finish"));
    },
    async busy(ids) {
      const { data } = await api.client.session.status({}, STRICT);
      return ids.filter((id) => (data[id]?.type ?? "idle") !== "idle");
    },
    questions: (id) => questionsOf(api, id),
    contextLimit(id) {
      const model = api.state.session.get(id)?.model;
      const provider = api.state.provider.find(({ id }) => id === model?.providerID);
      return model && provider?.models[model.id]?.limit.context;
    },
    plan(id) {
      const steps = api.state.session.todo(id).map(({ status }) => ({ status }));
      return steps.length > 0 ? steps : undefined;
    },
    answer(id, answer) {
      const { key: requestID, allow, chosen = [], text } = answer;
      const asked = api.state.session.question(id).find(({ id }) => id === requestID)?.questions;
      const { permission, question } = api.client;
      if (!asked) return permission.reply({ requestID, ...permissionReply(answer) }, STRICT);
      // A rejection carries no words, so they go as a typed answer where the question takes one.
      const typed = text && asked.every(({ custom }) => custom !== false) && asked.map(() => text);
      const answers = allow ? chosen : typed;
      if (!answers) return question.reject({ requestID }, STRICT);
      return question.reply({ requestID, answers: answers.map((one) => [one]) }, STRICT);
    },
    async steer(id, text, wake) {
      const message = await add(id, text);
      // The same message again, with nothing added: only a prompt starts a turn.
      if (wake) await api.client.session.promptAsync({ ...message, parts: [] }, STRICT);
      return message.messageID;
    },
    notify: async (id, text) => (await add(id, text, true)).messageID,
    withdraw: (sessionID, messageID) =>
      api.client.session.deleteMessage({ sessionID, messageID }, STRICT),
    cancel: async (sessionID) => (await api.client.session.abort({ sessionID }, STRICT)).data,
  };
}

export function listen(api: TuiPluginApi, reporter: Reporter): void {
  const { sessions } = reporter;
  const on = <T extends Event["type"]>(type: T, take: (it: Extract<Event, { type: T }>) => void) =>
    api.event.on(type, (event) => reporter.apply(() => take(event)));
  on("session.created", ({ properties }) => sessions.track(sessionOf(properties.info)));
  on("session.updated", ({ properties }) => sessions.track(sessionOf(properties.info)));
  on("todo.updated", () => {});
  on("session.deleted", ({ properties }) => sessions.noteDeleted(properties.info.id));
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
  on("message.removed", ({ properties: { sessionID, messageID } }) =>
    sessions.noteWithdrawn(sessionID, messageID),
  );
  on("message.part.updated", ({ properties: { part } }) => {
    const isPrompt = part.messageID === prompts.get(part.sessionID);
    if (part.type === "text" && (isPrompt || part.time?.end) && part.id !== lastText) {
      lastText = part.id;
      sessions.addMessage(part.sessionID, isPrompt ? "prompt" : "reply", part.text);
    }
    if (part.type !== "tool" || part.state.status === "pending") return;
    // A session that has never worked is a fork, which is being given copies.
    if (!sessions.get(part.sessionID)?.status) return;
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
