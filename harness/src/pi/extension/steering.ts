// Installed by `zellij-subagents setup`, which overwrites it. A person's messages to a pi session.

import type { UserMessage } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Settle } from "./bridge.ts";

export function textOf({ content }: UserMessage): string {
  const parts = typeof content === "string" ? [{ text: content }] : content;
  return parts.map((part) => ("text" in part ? part.text : "")).join("\n");
}

/** Messages that were sent to a session, until they show in its conversation. */
export class Unread {
  readonly #all: { text: string; settle: Settle }[] = [];

  add(text: string, settle: Settle): void {
    this.#all.push({ text, settle });
  }

  see(message: UserMessage): void {
    const said = textOf(message);
    const at = this.#all.findIndex(({ text }) => said.includes(text.trim()));
    if (at >= 0) this.#all.splice(at, 1)[0]?.settle("Delivered");
  }

  expire(): void {
    for (const { settle } of this.#all.splice(0)) settle("Expired");
  }
}

export interface Steering {
  /** A pi that is idle starts a turn for it. */
  steer(text: string, settle: Settle): void;
  /** Gives up on what has not been read. */
  expire(): void;
}

export function steering(pi: ExtensionAPI): Steering {
  const unread = new Unread();
  pi.on("message_end", ({ message }) => {
    if (message.role === "user") unread.see(message);
  });
  const expire = () => unread.expire();
  // pi reads all that is queued before it settles, unless a person interrupts it.
  pi.on("agent_settled", expire);
  return {
    expire,
    steer(text, settle) {
      pi.sendUserMessage(text, { deliverAs: "steer" });
      unread.add(text, settle);
    },
  };
}
