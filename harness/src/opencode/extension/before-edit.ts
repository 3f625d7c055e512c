// Installed by `zellij-subagents setup`, which overwrites it. A plugin for the server of OpenCode 1
// and 2. It tells the bridge of a call just before the call may write files. The screen's plugin
// hears of the call too late.

import { spawn } from "node:child_process";
import type { Plugin } from "@opencode/plugin";
import type { PluginModule } from "@opencode-ai/plugin";

const BRIDGE = "@BRIDGE@";
/** These common tools write nothing, and so are spared a process. */
const READERS = ["read", "glob", "grep", "list", "webfetch", "todowrite"];
const PATIENCE_MS = 2000;

/** Never fails, since that would fail the call. */
async function announce(cwd: string, call: string, tool: string, input: unknown): Promise<void> {
  if (READERS.includes(tool)) return;
  await new Promise((done) => {
    const hook = spawn(BRIDGE, ["hook", "opencode"], {
      stdio: ["pipe", "ignore", "ignore"],
      timeout: PATIENCE_MS,
    });
    hook.on("error", done).on("exit", done);
    hook.stdin.on("error", () => {}).end(JSON.stringify({ cwd, call, tool, input }));
  }).catch(() => {});
}

const plugin: PluginModule & Plugin.Plugin = {
  id: "zellij-subagents-edits",
  server: async ({ directory }) => ({
    "tool.execute.before": ({ callID, tool }, { args }) => announce(directory, callID, tool, args),
  }),
  async setup({ tool, location }) {
    await tool?.hook("execute.before", (call) =>
      announce(location.directory, call.id, call.tool, call.input),
    );
  },
};

export default plugin;
