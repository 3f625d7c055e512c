// Installed by `zellij-subagents setup`, which overwrites it. Snapshots from other extensions.

import type { Row, Status } from "./bridge.ts";

/** A little more than the bridge keeps, so that it is the one to cut. */
const LABEL_LENGTH = 400;

/** The first line, cut between characters. */
export function label(value: unknown, length = LABEL_LENGTH): string | undefined {
  if (typeof value !== "string") return undefined;
  const line = value.trim().split("\n", 1)[0] ?? "";
  return [...line.slice(0, 2 * length)].slice(0, length).join("");
}

function id(value: unknown): string | undefined {
  return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
}

/** Takes the documented fields and no others. Throws if this is no snapshot. */
export function readPublished(snapshot: unknown): Row[] {
  const { agents } = snapshot as { agents: Record<string, unknown>[] };
  return agents.map((agent) => ({
    // The bridge checks these two, and `doctor` tells of any that it refused.
    id: id(agent.id) ?? "",
    status: (label(agent.status)?.toLowerCase() ?? "") as Status,
    name: label(agent.name),
    activity: label(agent.activity),
    parent: id(agent.parent),
    watch_only: true,
  }));
}
