// A pi extension that publishes snapshots. Its `countdown` tool returns at once, and its child
// stays in the sidebar until it has counted down.
//
//   zellij-subagents setup pi
//   pi --extension examples/pi/countdown.ts "Count down from 20"

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

export default function (pi: ExtensionAPI): void {
  const remaining = new Map<string, number>();

  /** Always the whole set: a child that is left out has ended. */
  function publish(): void {
    const agents = [...remaining].map(([id, seconds]) => ({
      id,
      name: "Countdown",
      status: "running",
      activity: `${seconds} to go`,
    }));
    pi.events.emit("zellij:subagents", { agents });
  }

  function tick(id: string, seconds: number): void {
    if (seconds > 0) {
      remaining.set(id, seconds);
      setTimeout(() => tick(id, seconds - 1), 1000).unref();
    } else {
      remaining.delete(id);
    }
    publish();
  }

  pi.registerTool({
    name: "countdown",
    label: "Countdown",
    description: "Starts a child that counts down in the background",
    parameters: Type.Object({ seconds: Type.Number() }),
    async execute(id, { seconds }) {
      tick(id, seconds);
      return { content: [{ type: "text", text: "Counting." }], details: undefined };
    },
  });
}
