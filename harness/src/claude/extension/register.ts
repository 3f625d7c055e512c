// A mod that does what hooks cannot: it stops a child at once, tells of the rate limits, and
// reports a tool call without starting a process.

import type { Engine, Event, On, Settings } from "./types.ts";

const BRIDGE = "@BRIDGE@";
/** The same as in the settings. */
const HOOK_MS = 5000;
/** The oldest whose `tool.check` is known to name the agent that calls. */
const FIRST_VERSION = "2.1.358";

interface Cancel {
  ticket: string;
  agent: string;
  /** What the parent's model is to be told. */
  notice?: string;
}

/** What a hook prints. */
interface Reply {
  stopReason?: string;
  hookSpecificOutput?: { additionalContext?: string };
}

/** The running `listen` command, and those who wait for its replies, oldest first. */
let bridge: unknown;
const waiting = new Set<{ resolve: (reply?: string) => void; deadline: number }>();
let hasTimer = false;
/** Whether our hooks around a tool call are out of the settings, and so are the mod's to do. */
let reportsCalls = false;
let toldLimits = "[]";
/** By agent: the fields that a hook's payload has, and that `tool.check` lacks. */
const callers = new Map<string | undefined, Event>();
const notices = new Map<string | undefined, string>();
const stopReasons = new Map<string | undefined, string>();

export function register(on: On) {
  on("settings.read", async ($, event, next) => {
    const read = await next(event);
    if (event.source !== undefined || next.origin.plugin !== "engine" || !read.value) return read;
    const { version } = await $.session.version();
    const isKnown = version.localeCompare(FIRST_VERSION, "en", { numeric: true }) >= 0;
    const value = isKnown ? withoutCallHooks(read.value) : undefined;
    reportsCalls = value !== undefined;
    return value ? { value } : read;
  });

  on("session.start", async ($, event, next) => {
    serve($).catch(() => {});
    return next(event);
  });

  on("classic.SessionStart", async (_, event, next) => {
    // Background children live on through `/clear`, in the new session.
    const { session_id, transcript_path } = event;
    for (const caller of callers.values()) Object.assign(caller, { session_id, transcript_path });
    remember(event);
    return next(event);
  });

  on("classic.SubagentStart", async (_, event, next) => {
    remember(event);
    return next(event);
  });

  // `classic.PreToolUse` does not name the agent, and a `tool.call` hook changes how some tools run.
  on("tool.check", async ($, event, next) => {
    const { agentId, tool, input, tool_use_id } = event;
    if (!reportsCalls || tool_use_id === undefined) return next(event);
    const { stopReason } = await report($, {
      hook_event_name: "PreToolUse",
      // It is unknown if the mod was loaded after the agent began.
      ...(callers.get(agentId) ?? { session_id: await $.session.id() }),
      agent_id: agentId,
      tool_name: tool,
      tool_input: input,
      tool_use_id,
    });
    if (stopReason === undefined) return next(event);
    stopReasons.set(agentId, stopReason);
    return { decision: "deny", reason: stopReason };
  });

  on("classic.PostToolUse", async ($, event, next) => {
    if (!reportsCalls) return next(event);
    remember(event);
    const steer = (await report($, event)).hookSpecificOutput?.additionalContext;
    const result = await next(event);
    if (steer === undefined) return result;
    return { ...result, additionalContext: [...(result.additionalContext ?? []), steer] };
  });

  // `tool.check` can deny a cancelled child's call, but cannot end its work.
  on("classic.PostToolBatch", { agent_id: /./ }, async (_, event, next) => {
    const [result, stopReason] = [await next(event), take(stopReasons, event.agent_id)];
    return stopReason ? { ...result, preventContinuation: true, stopReason } : result;
  });

  on("session.measure", async ($, event, next) => {
    const { rateLimits: rate_limits = [] } = event;
    if (JSON.stringify(rate_limits) !== toldLimits) {
      toldLimits = JSON.stringify(rate_limits);
      const session_id = await $.session.id();
      await report($, { hook_event_name: "RateLimits", session_id, rate_limits });
    }
    return next(event);
  });

  on("agent.report", async (_, event, next) => {
    const [result, notice] = [await next(event), take(notices, event.agentId)];
    if (!notice || result.text === undefined) return result;
    return { text: result.text ? `${notice}\n\nIt had written:\n${result.text}` : notice };
  });
}

/** Undefined unless both would run, as `setup` wrote them. The settings file is not changed. */
function withoutCallHooks(settings: Settings): Settings | undefined {
  // A mod that is running stays when hooks are turned off.
  if (settings.disableAllHooks || settings.allowManagedHooksOnly) return undefined;
  const isOurs = ({ command = "" }) =>
    command.includes(BRIDGE) && command.endsWith(" hook claude 2>/dev/null || true");
  const hooks = { ...settings.hooks };
  for (const event of ["PreToolUse", "PostToolUse"]) {
    const groups = hooks[event] ?? [];
    if (!groups.some((group) => !group.matcher && group.hooks.some(isOurs))) return undefined;
    hooks[event] = groups
      .map((group) => ({ ...group, hooks: group.hooks.filter((hook) => !isOurs(hook)) }))
      .filter((group) => group.hooks.length > 0);
  }
  return { ...settings, hooks };
}

function remember(event: Event) {
  const { session_id, transcript_path, cwd, agent_type, model, context_window } = event;
  const fields = { session_id, transcript_path, cwd, agent_type, model, context_window };
  callers.set(event.agent_id || undefined, fields);
}

function take(texts: Map<string | undefined, string>, agent?: string) {
  const text = texts.get(agent);
  texts.delete(agent);
  return text;
}

/** Never fails, so that no fault of ours holds a call up. */
async function report($: Engine, payload: object): Promise<Reply> {
  const text = `${JSON.stringify(payload)}\n`;
  try {
    // With no bridge running, or a payload too long to send, it is an ordinary hook.
    const reply = await ask($, text).catch(async () => {
      const argv = [BRIDGE, "hook", "claude"];
      return (await $.process.run(argv, { stdin: text, timeoutMs: HOOK_MS })).stdout;
    });
    return JSON.parse(reply || "{}");
  } catch {
    return {};
  }
}

function ask($: Engine, text: string): Promise<string | undefined> {
  const token = bridge;
  if (token === undefined) return Promise.reject();
  return new Promise((resolve, reject) => {
    const request = { resolve, deadline: Date.now() + HOOK_MS };
    waiting.add(request);
    if (!hasTimer) enforceDeadline($, token);
    $.process.send({ token, text }).catch((error) => {
      waiting.delete(request);
      reject(error);
    });
  });
}

/** One timer serves all the requests, since a timer for each would slow every call. */
function enforceDeadline($: Engine, token: unknown) {
  const [oldest] = waiting;
  const left = oldest && oldest.deadline - Date.now();
  hasTimer = left !== undefined && left > 0;
  if (left === undefined) return;
  if (left > 0) $.clock.after(left, () => enforceDeadline($, token));
  else $.process.close({ token }).catch(() => {});
}

function answerOldest(reply?: string) {
  const [oldest] = waiting;
  if (oldest && waiting.delete(oldest)) oldest.resolve(reply);
}

/** Runs the bridge until it ends. From then on, a hook's reply delivers a cancel. */
async function serve($: Engine) {
  const { token } = await $.process.open({ argv: [BRIDGE, "listen", "claude"] });
  try {
    bridge = token;
    // Tells the hooks of this process, and not of one that it starts, that a cancel is prompt.
    await $.env.set("ZELLIJ_SUBAGENTS_MOD", (await $.process.hookEnv()).CLAUDE_PID);
    let unread = "";
    for (;;) {
      const piece = await $.process.read({ token });
      if (piece.exit) return;
      const lines = (unread + (piece.stream === "stdout" ? piece.text : "")).split("\n");
      unread = lines.pop() ?? "";
      for (const message of lines.map((line) => JSON.parse(line))) {
        if ("reply" in message) answerOldest(message.reply);
        // Not awaited, since a stop is a tool call, whose hooks wait for this loop.
        else stop($, token, message).catch(() => {});
      }
    }
  } finally {
    bridge = undefined;
    while (waiting.size > 0) answerOldest();
    await $.env.set("ZELLIJ_SUBAGENTS_MOD", undefined);
  }
}

async function stop($: Engine, token: unknown, { ticket, agent, notice }: Cancel) {
  if (notice) notices.set(agent, notice);
  const result = await $.tool.call({ tool: "TaskStop", task_id: agent }).catch(() => undefined);
  const stopped = result !== undefined && result.deny === undefined && !result.isError;
  if (!stopped) notices.delete(agent);
  const receipt = stopped ? "Delivered" : { Refused: "Claude Code did not stop it." };
  await $.process.send({ token, text: `${JSON.stringify({ ticket, receipt })}\n` });
}
