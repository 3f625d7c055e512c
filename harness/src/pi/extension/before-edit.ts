// Installed by `zellij-subagents setup`, which overwrites it. Tells the bridge of a call just
// before the call may write files.

import { spawnSync } from "node:child_process";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { toLine } from "./bridge.ts";

const BRIDGE = "@BRIDGE@";
const PATIENCE_MS = 2000;
/** These common tools write nothing, and so are spared a process. */
const READERS = ["read", "grep", "find", "ls"];

export function writes(tool: string): boolean {
  return tool === "edit" || tool === "write";
}

export function announceEdits(pi: ExtensionAPI): void {
  pi.on("tool_call", ({ toolCallId: call, toolName: tool, input }, { cwd }) => {
    if (READERS.includes(tool)) return;
    // An error here would block the call.
    try {
      const told = toLine({ cwd, call, tool, input });
      spawnSync(BRIDGE, ["hook", "pi"], { input: told, timeout: PATIENCE_MS });
    } catch {}
  });
}
