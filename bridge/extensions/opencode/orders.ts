// Installed by `zellij-subagents setup`, which overwrites it. Carries out a person's orders.
// They come from the bridge's output alone, which nothing that an agent writes can reach.

import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import type { Sessions } from "./sessions.ts";

/** An `agent` of null is the main agent. */
type Order = { agent: string | null } & (
  | { order: "navigate" | "cancel" }
  | { order: "steer"; text: string }
  | { order: "answer"; key: string; allow: boolean; text: string | null }
);

const STRICT = { throwOnError: true } as const;

export async function obey(api: TuiPluginApi, sessions: Sessions, line: string): Promise<void> {
  const order: Order = JSON.parse(line);
  if (order.order === "navigate" && !order.agent) return sessions.show(undefined);
  if (order.order === "answer") {
    // Without a message a refusal ends the agent's whole turn.
    const message = order.allow ? undefined : order.text || "A person denied this request.";
    const reply = order.allow ? "once" : "reject";
    const asker = order.agent ?? sessions.snapshot().main.id;
    if (!api.state.session.permission(asker).some(({ id }) => id === order.key)) return;
    await api.client.permission.reply({ requestID: order.key, reply, message }, STRICT);
    return;
  }
  const child = sessions.child(order.agent ?? "");
  if (!child) return;
  const { id: sessionID, agent, model } = child.session;
  if (order.order === "navigate") return sessions.show(sessionID);
  if (child.status !== "running") return;
  if (order.order === "steer") {
    const { data } = await api.client.session.prompt(
      {
        sessionID,
        agent,
        model: model && { providerID: model.providerID, modelID: model.id },
        noReply: true,
        parts: [{ type: "text", text: order.text }],
      },
      STRICT,
    );
    child.steering.push(data.info.id);
  } else if (order.order === "cancel") {
    await api.client.session.abort({ sessionID }, STRICT);
  }
}
