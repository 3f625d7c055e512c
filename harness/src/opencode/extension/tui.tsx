// Installed by `zellij-subagents setup`, which overwrites it. The plugin for OpenCode 2.
/** @jsxImportSource @opentui/solid */

import type { Plugin } from "@opencode/plugin/tui";
import { createEffect } from "solid-js";
import { Header } from "./header.tsx";
import { Reporter } from "./reporter.ts";
import { listen, serverOf } from "./v2.ts";

const plugin: Plugin.Definition = {
  id: "zellij-subagents",
  setup(context) {
    const server = serverOf(context);
    const reporter = new Reporter(server);
    const stopListening = listen(context, reporter);
    const name = () => {
      const session = context.data.session.get(server.shown() ?? "");
      return session?.parentID ? (session.title ?? "Subagent") : undefined;
    };
    const colors = () => {
      const { text, background } = context.theme;
      return { text: text.base, link: text.feedback.info.base, background: background.raised.high };
    };
    const back = () => server.show(reporter.sessions.rootOf(server.shown() ?? ""));
    context.ui.slot({
      append: "app",
      render() {
        createEffect(() => reporter.noticeShown(server.shown()));
        return <Header name={name()} colors={colors()} onBack={back} />;
      },
    });
    return () => {
      stopListening();
      reporter.close();
    };
  },
};

export default plugin;
