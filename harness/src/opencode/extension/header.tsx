// Installed by `zellij-subagents setup`, which overwrites it. Heads a child's screen with its
// name and the way back.
/** @jsxImportSource @opentui/solid */

import type { ColorInput } from "@opentui/core";
import { Show } from "solid-js";

export function Header(props: {
  /** Absent while no child is on the screen. */
  name: string | undefined;
  colors: { text: ColorInput; link: ColorInput; background: ColorInput };
  onBack: () => void;
}) {
  return (
    <Show when={props.name !== undefined}>
      <box
        position="absolute"
        top={0}
        left={0}
        width="100%"
        height={1}
        zIndex={100}
        flexDirection="row"
        justifyContent="space-between"
        backgroundColor={props.colors.background}
      >
        <text fg={props.colors.text} wrapMode="none">{` ⑂ ${props.name}`}</text>
        {/* biome-ignore lint/a11y/noStaticElementInteractions: a terminal has no roles */}
        <text fg={props.colors.link} flexShrink={0} onMouseUp={() => props.onBack()}>
          {" ← Back to main agent "}
        </text>
      </box>
    </Show>
  );
}
