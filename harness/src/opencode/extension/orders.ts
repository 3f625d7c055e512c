// Installed by `zellij-subagents setup`, which overwrites it. Carries out a person's orders.

import type { Order, Receipt, Settle } from "./bridge.ts";
import type { Server } from "./client.ts";
import type { Sessions } from "./sessions.ts";

/** The order is for the main session `root`, or for one below it. */
export async function obey(
  server: Server,
  sessions: Sessions,
  root: string,
  order: Order,
  settle: Settle,
): Promise<void> {
  const id = order.agent ?? root;
  const tracked = sessions.get(id);
  if (!tracked || sessions.rootOf(id) !== root) {
    settle({ Refused: "OpenCode has no such session." });
  } else if (order.order === "navigate") {
    server.show(id);
    settle("Delivered");
  } else if (order.order === "answer") {
    const isOpen = server.questions(id).some(({ key }) => key === order.key);
    if (isOpen) await server.answer(id, order);
    settle(isOpen ? "Delivered" : "Expired");
  } else if (id !== root && tracked.status !== "running") {
    settle("Expired");
  } else if (order.order === "steer") {
    // A child that has just ended is not woken, since its parent would never hear of that.
    sessions.noteSteered(id, await server.steer(id, order.text, id === root), settle);
  } else {
    settle(await cancel(server, id, order.parent ?? root, order.notice));
  }
}

/** The parent is told first, since it makes its next request as soon as the child has stopped. */
async function cancel(
  server: Server,
  id: string,
  parent: string,
  notice?: string,
): Promise<Receipt> {
  // A child is stopped even if its parent cannot be told why. OpenCode itself says "cancelled".
  const told = notice && (await server.notify(parent, notice).catch(() => undefined));
  let stopped = false;
  try {
    stopped = await server.cancel(id);
  } finally {
    if (told && !stopped) await server.withdraw(parent, told).catch(() => {});
  }
  return stopped ? "Delivered" : "Expired";
}
