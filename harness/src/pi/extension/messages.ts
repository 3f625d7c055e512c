// Installed by `zellij-subagents setup`, which overwrites it. What a child's messages tell of its
// calls, and the private file that keeps them for its view.

import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { Message, ToolCall } from "@earendil-works/pi-ai";
import { writes } from "./before-edit.ts";
import { digestOf, type Tool, withTool } from "./bridge.ts";
import { label } from "./published.ts";

/** A task is a prompt. Its first words tell one child from another, and no more is sent. */
export function headline(task: unknown): string | undefined {
  return label(task, 80);
}

/** Only a call's main arguments are sent. The rest may be a prompt or a whole file. */
export function started(id: string, name: string, all: Record<string, unknown> | undefined): Tool {
  const input = {
    command: label(all?.command),
    pattern: label(all?.pattern),
    path: label(all?.path),
  };
  return { id, name, input, digest: digestOf(all), state: "running" };
}

export function callsOf(message: Message): ToolCall[] {
  return message.role === "assistant" ? message.content.filter((p) => p.type === "toolCall") : [];
}

export function toolsAfter(tools: Tool[], message: Message): Tool[] {
  if (message.role === "toolResult") {
    const state = message.isError ? "failed" : "done";
    return tools.map((tool) => (tool.id === message.toolCallId ? { ...tool, state } : tool));
  }
  return callsOf(message).reduce(
    (all, { id, name, arguments: input }) => withTool(all, started(id, name, input)),
    tools,
  );
}

/** The call that this message ends, with its whole input, if it writes a file. */
export function endedWrites(result: Message, all: Message[]): Tool[] {
  if (result.role !== "toolResult" || !writes(result.toolName)) return [];
  const { toolCallId: id, toolName: name, isError } = result;
  const call = all.flatMap(callsOf).findLast((it) => it.id === id);
  return call ? [{ id, name, input: call.arguments, state: isError ? "failed" : "done" }] : [];
}

/** The folder beside a session's file, in which its children's files are. */
export function folderOf(record: string): string {
  return record.replace(/\.jsonl$/, "");
}

/** Gives the file back, unless it could not be written. */
export function keep(file: string, lines: unknown[]): string | undefined {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""), {
      mode: 0o600,
    });
    return file;
  } catch {
    return undefined;
  }
}
