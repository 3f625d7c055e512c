// Installed by `zellij-subagents setup`, which overwrites it. OpenCode 2's API and events.

import type { FormInfo, OpenCodeEvent, PermissionRequest, SessionInfo } from "@opencode/client";
import type { Plugin } from "@opencode/plugin/tui";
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
import type { Sessions } from "./sessions.ts";

/** Stands for the session of a form that has none, such as an MCP server's. */
const NO_SESSION = "global";
const PAGE = 200;
const ENDINGS = { succeeded: "done", failed: "failed", interrupted: "cancelled" } as const;

function sessionOf(info: SessionInfo): Session {
  const { id, parentID: parent, title: name, location, model, tokens, cost } = info;
  const cwd = location.directory;
  return { id, parent, name, cwd, model: model?.id, tokens, cost, ending: endingOf(info) };
}

function endingOf({ outcome, time }: SessionInfo): Session["ending"] {
  // The server sends `busy`, the start of the latest run, although its types leave that out.
  const { busy = 0, idle }: { busy?: number; idle?: number } = time;
  if (!outcome || !idle || idle < busy) return undefined;
  return { status: ENDINGS[outcome], at: idle };
}

function formQuestion({ id, title, metadata, fields }: FormInfo): Question {
  if (metadata?.kind !== "question") {
    return { key: id, text: typeof metadata?.message === "string" ? metadata.message : title };
  }
  const asked = fields.map((field) => ({
    question: field.description ?? title,
    options: ("options" in field && field.options) || [],
  }));
  return multipleChoice(id, asked);
}

/** The form's fields, given the label of one option for each. */
function filledIn({ fields }: FormInfo, chosen: string[] = []) {
  const fill = (field: FormInfo["fields"][number], at: number) => {
    const options = ("options" in field && field.options) || [];
    const value = options.find(({ label }) => label === chosen[at])?.value;
    if (value === undefined) throw new Error("That is not one of the question's options.");
    return [field.key, field.type === "multiselect" ? [value] : value] as const;
  };
  return Object.fromEntries(fields.map(fill));
}

export function serverOf({ client, data, ui }: Plugin.Context): Server {
  const shown = () => {
    const route = ui.router.current();
    return route.type === "session" ? route.sessionID : undefined;
  };
  const permissionQuestion = (request: PermissionRequest): Question => {
    const { id, sessionID, action, resources, source, metadata, save = [] } = request;
    const message = source && data.session.message.get(sessionID, source.messageID);
    const parts = message?.type === "assistant" ? message.content : [];
    const call = parts.filter((part) => part.type === "tool").find(({ id }) => id === source?.id);
    return {
      key: id,
      text: `Allow ${action}: ${resources.join(", ")}`,
      input: call?.state.input ?? metadata,
      diff: action === "edit" ? diffOf(metadata) : undefined,
      answerable: true,
      always: remembered(action, save, "in this project"),
    };
  };
  return {
    shown,
    show: (sessionID) => ui.router.navigate({ type: "session", sessionID }),
    get: async (sessionID) => sessionOf(await client.session.get({ sessionID })),
    async children(parentID) {
      let page = await client.session.list({ parentID, limit: PAGE });
      const all = [...page.data];
      while (page.data.length === PAGE && page.cursor.next) {
        page = await client.session.list({ cursor: page.cursor.next, limit: PAGE });
        all.push(...page.data);
      }
      return all.map(sessionOf);
    },
    async busy(ids) {
      const active = await client.session.active();
      const busy = ids.filter((id) => id in active);
      const { permission, form } = data.session;
      await Promise.all(busy.flatMap((id) => [permission.sync(id), form.sync(id)]));
      return busy;
    },
    questions(id) {
      const { permission, form } = data.session;
      const isShown = id === data.session.root(shown() ?? "");
      const unowned = isShown && form.list(NO_SESSION, data.session.get(id)?.location);
      const forms = [...(form.list(id) ?? []), ...(unowned || [])];
      return [...(permission.list(id) ?? []).map(permissionQuestion), ...forms.map(formQuestion)];
    },
    contextLimit(id) {
      const { model: used, location } = data.session.get(id) ?? {};
      const models = data.location.model.list(location) ?? [];
      return models.find((it) => it.id === used?.id && it.providerID === used.providerID)?.limit
        .context;
    },
    // Version 2 keeps no list of steps.
    plan: () => undefined,
    answer(sessionID, answer) {
      const { key, allow, chosen } = answer;
      const { reply: decision, message } = permissionReply(answer);
      const form = data.session.form.list(sessionID)?.find(({ id }) => id === key);
      if (!form) return client.permission.reply({ sessionID, requestID: key, decision, message });
      if (!allow) return client.session.form.cancel({ sessionID, formID: key, message });
      return client.session.form.reply({ sessionID, formID: key, answer: filledIn(form, chosen) });
    },
    steer: async (sessionID, text, resume) =>
      (await client.session.prompt({ sessionID, text, delivery: "steer", resume })).id,
    notify: async (sessionID, text) =>
      (await client.session.synthetic({ sessionID, text, delivery: "steer", resume: false })).id,
    withdraw: (sessionID, inboxID) => client.session.inbox.cancel({ sessionID, inboxID }),
    cancel: async (sessionID) => (await client.session.interrupt({ sessionID })).interrupted,
  };
}

/** Gives the function that stops it. */
export function listen({ data }: Plugin.Context, reporter: Reporter): () => void {
  /** A call is named before its input is known. */
  const names = new Map<string, string>();
  return data.listen(({ details }) => {
    if (!details.type.endsWith(".delta")) {
      reporter.apply(() => take(details, reporter.sessions, names));
    }
  });
}

function take({ type, data }: OpenCodeEvent, sessions: Sessions, names: Map<string, string>) {
  switch (type) {
    case "server.connected":
      return sessions.refresh();
    case "session.created": {
      const { sessionID: id, parentID: parent, title: name, location, model } = data;
      return sessions.track({ id, parent, name, cwd: location.directory, model: model?.id });
    }
    case "session.deleted":
      return sessions.noteDeleted(data.sessionID);
    case "session.renamed":
      return sessions.update(data.sessionID, { name: data.title });
    case "session.moved":
      return sessions.update(data.sessionID, { cwd: data.location.directory });
    case "session.usage.updated":
      return sessions.update(data.sessionID, { tokens: data.tokens, cost: data.cost });
    case "session.execution.started":
      return sessions.start(data.sessionID);
    case "session.execution.succeeded":
      return sessions.end(data.sessionID, "done");
    case "session.execution.failed":
      return sessions.end(data.sessionID, "failed", data.error.message);
    case "session.execution.interrupted":
      return sessions.end(data.sessionID, "cancelled", data.reason === "user" ? "" : data.reason);
    case "session.inbox.enqueued":
      if (data.item.type !== "user" && data.item.type !== "synthetic") return;
      return sessions.addMessage(data.sessionID, "prompt", data.item.payload.text);
    case "session.text.ended":
      return sessions.addMessage(data.sessionID, "reply", data.text);
    case "session.inbox.delivered":
      return sessions.noteDelivered(data.sessionID, data.inboxID);
    case "session.inbox.cancelled":
      return sessions.noteWithdrawn(data.sessionID, data.inboxID);
    case "session.step.started":
      return sessions.update(data.sessionID, { model: data.model.id });
    case "session.step.ended": {
      const { input, output, reasoning, cache } = data.tokens;
      const tracked = sessions.get(data.sessionID);
      if (tracked) tracked.context = input + output + reasoning + cache.read + cache.write;
      return;
    }
    case "session.tool.input.started":
      return names.set(`${data.sessionID} ${data.id}`, data.name);
    case "session.tool.called": {
      const { sessionID, id, input } = data;
      const name = names.get(`${sessionID} ${id}`) ?? "tool";
      names.delete(`${sessionID} ${id}`);
      return sessions.setTool(sessionID, { id, name, input, state: "running" });
    }
    case "session.tool.progress":
      return setInnerTools(sessions, data.sessionID, data.id, data.metadata.toolCalls);
    case "session.tool.success":
      return sessions.endTool(data.sessionID, data.id, "done");
    case "session.tool.failed":
      return sessions.endTool(data.sessionID, data.id, "failed");
  }
}

/** The calls that the code of an `execute` call makes, which is how MCP tools run. */
function setInnerTools(sessions: Sessions, sessionID: string, outer: string, calls: unknown) {
  if (!Array.isArray(calls)) return;
  const known = sessions.get(sessionID)?.tools ?? [];
  const last = Math.max(-1, ...known.map(({ id }) => Number(id.split(`${outer}/`)[1] ?? -1)));
  for (const [at, { tool: name, status, input }] of calls.entries()) {
    const id = `${outer}/${at}`;
    // The list has every call so far, and one that we have dropped must not come back as new.
    if (at <= last && !known.some((tool) => tool.id === id)) continue;
    const state = status === "running" ? "running" : status === "completed" ? "done" : "failed";
    sessions.setTool(sessionID, { id, name: String(name), input, state });
  }
}
