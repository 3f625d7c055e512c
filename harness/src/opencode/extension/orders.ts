// Installed by `zellij-subagents setup`, which overwrites it. Carries out a person's orders.
// They come from the bridge's output alone, which nothing that an agent writes can reach.

import type { Server } from "./client.ts";
import type { Sessions } from "./sessions.ts";

/** An `agent` of null is the main agent. */
export type Order = { agent: string | null } & (
  | { order: "navigate" | "cancel" }
  | { order: "steer"; text: string }
  | { order: "answer"; key: string; allow: boolean; text: string | null }
);

/** The order is for the main session `root`, or for one below it. */
export async function obey(server: Server, sessions: Sessions, root: string, order: Order) {
  const id = order.agent ?? root;
  const tracked = sessions.get(id);
  if (!tracked || sessions.rootOf(id) !== root) return;
  if (order.order === "navigate") {
    server.show(id);
  } else if (order.order === "answer") {
    if (!server.questions(id).some(({ key }) => key === order.key)) return;
    // Without a message a refusal ends the agent's whole turn.
    const message = order.allow ? undefined : order.text || "A person denied this request.";
    await server.answer(id, order.key, order.allow ? "once" : "reject", message);
  } else if (order.order === "steer" && (id === root || tracked.status === "running")) {
    sessions.noteSteered(id, await server.steer(id, order.text));
  } else if (order.order === "cancel" && tracked.status === "running") {
    await server.cancel(id);
  }
}
