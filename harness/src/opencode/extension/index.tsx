// Installed by `zellij-subagents setup`, which overwrites it. The plugin for OpenCode 1.
/** @jsxImportSource @opentui/solid */

import type { TuiPluginModule } from "@opencode-ai/plugin/tui";
import { createEffect } from "solid-js";
import { Header } from "./header.tsx";
import { Reporter } from "./reporter.ts";
import { listen, nameOf, serverOf } from "./v1.ts";

const plugin: TuiPluginModule = {
  id: "zellij-subagents",
  async tui(api) {
    const server = serverOf(api);
    const reporter = new Reporter(server);
    listen(api, reporter);
    api.lifecycle.onDispose(() => reporter.close());
    const name = () => {
      const session = api.state.session.get(server.shown() ?? "");
      return session?.parentID ? nameOf(session) : undefined;
    };
    const colors = () => {
      const { text, primary, backgroundElement } = api.theme.current;
      return { text, link: primary, background: backgroundElement };
    };
    const back = () => server.show(reporter.sessions.rootOf(server.shown() ?? ""));
    api.slots.register({
      slots: {
        app() {
          createEffect(() => reporter.noticeShown(server.shown()));
          return <Header name={name()} colors={colors()} onBack={back} />;
        },
      },
    });
  },
};

export default plugin;
