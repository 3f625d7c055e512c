// Installed by `zellij-subagents setup`, which overwrites it. Reports OpenCode's children, and
// heads a child's screen with its name and the way back.
/** @jsxImportSource @opentui/solid */

import type { TuiPluginApi, TuiPluginModule } from "@opencode-ai/plugin/tui";
import { createEffect, Show } from "solid-js";
import { Bridge } from "./bridge.ts";
import { obey } from "./orders.ts";
import { nameOf, Sessions, shownSession } from "./sessions.ts";

/** Lets OpenCode's own state take an event in first, and folds a burst into one snapshot. */
const SETTLE_MS = 20;

function Header(props: { api: TuiPluginApi; sessions: Sessions }) {
  const theme = () => props.api.theme.current;
  const child = () => {
    const session = props.api.state.session.get(shownSession(props.api) ?? "");
    return session?.parentID ? session : undefined;
  };
  return (
    <Show when={child()}>
      {(session) => (
        <box
          position="absolute"
          top={0}
          left={0}
          width="100%"
          height={1}
          zIndex={100}
          flexDirection="row"
          justifyContent="space-between"
          backgroundColor={theme().backgroundElement}
        >
          <text fg={theme().text} wrapMode="none">{` ⑂ ${nameOf(session())}`}</text>
          {/* biome-ignore lint/a11y/noStaticElementInteractions: a terminal has no roles */}
          <text
            fg={theme().primary}
            flexShrink={0}
            onMouseUp={() => props.sessions.show(undefined)}
          >
            {" ← Back to main agent "}
          </text>
        </box>
      )}
    </Show>
  );
}

const plugin: TuiPluginModule = {
  id: "zellij-subagents",
  async tui(api) {
    let due = false;
    const sessions = new Sessions(api, () => {
      if (due) return;
      due = true;
      setTimeout(() => {
        due = false;
        try {
          bridge.send(sessions.snapshot());
        } catch {
          // A shape that this version does not know must not reach OpenCode as an error.
        }
      }, SETTLE_MS);
    });
    let orders = Promise.resolve();
    const bridge = new Bridge("opencode", (line) => {
      // One at a time: a parent must have stopped before its child does.
      orders = orders
        .then(() => obey(api, sessions, line))
        .catch((error: unknown) =>
          api.ui.toast({ variant: "error", title: "zellij-subagents", message: String(error) }),
        );
    });
    api.lifecycle.onDispose(() => bridge.close());
    api.slots.register({
      slots: {
        app() {
          createEffect(() => sessions.noticeShown(shownSession(api)));
          return <Header api={api} sessions={sessions} />;
        },
      },
    });
  },
};

export default plugin;
