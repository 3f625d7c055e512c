// Installed by `zellij-subagents setup`, which overwrites it. OpenCode 2's API and events.

import type { FormInfo, OpenCodeEvent, PermissionRequest, SessionInfo } from "@opencode/client";
import type { Plugin } from "@opencode/plugin/tui";
import type { Question, Tool } from "./bridge.ts";
import type { Server, Session } from "./client.ts";
import type { Reporter } from "./reporter.ts";
import type { Sessions } from "./sessions.ts";

/** Stands for the session of a form that has none, such as an MCP server's. */
const NO_SESSION = "global";
const PAGE = 200;

function sessionOf({ id, parentID, title, location, model, tokens, cost }: SessionInfo): Session {
  const cwd = location.directory;
  return { id, parent: parentID, name: title, cwd, model: model?.id, tokens, cost };
}

function formQuestion({ id, title, metadata, fields }: FormInfo): Question {
  const asked = metadata?.kind === "question" ? fields[0]?.description : metadata?.message;
  return { key: id, text: typeof asked === "string" ? asked : title };
}

export function serverOf({ client, data, ui }: Plugin.Context): Server {
  const shown = () => {
    const route = ui.router.current();
    return route.type === "session" ? route.sessionID : undefined;
  };
  const permissionQuestion = (request: PermissionRequest): Question => {
    const { id, sessionID, action, resources, source, metadata } = request;
    const message = source && data.session.message.get(sessionID, source.messageID);
    const parts = message?.type === "assistant" ? message.content : [];
    const call = parts.filter((part) => part.type === "tool").find(({ id }) => id === source?.id);
    const text = `Allow ${action}: ${resources.join(", ")}`;
    return { key: id, text, input: call?.state.input ?? metadata, answerable: true };
  };
  return {
    shown,
    show: (sessionID) => ui.router.navigate({ type: "session", sessionID }),
    complain: (message) => ui.toast.show({ variant: "error", title: "zellij-subagents", message }),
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
    answer: (sessionID, requestID, decision, message) =>
      client.permission.reply({ sessionID, requestID, decision, message }),
    // It does not resume a session that has just ended, whose parent would never hear of that.
    steer: async (sessionID, text) =>
      (await client.session.prompt({ sessionID, text, delivery: "steer", resume: false })).id,
    cancel: (sessionID) => client.session.interrupt({ sessionID }),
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
      return sessions.forget(data.sessionID);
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
      return endTool(sessions, data, "done");
    case "session.tool.failed":
      return endTool(sessions, data, "failed");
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

function endTool(sessions: Sessions, of: { sessionID: string; id: string }, state: Tool["state"]) {
  const call = sessions.get(of.sessionID)?.tools.find(({ id }) => id === of.id);
  if (call) call.state = state;
}
