// An MCP server whose one tool needs approval, and runs the program that the argument names.

import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";

const tool = {
  name: "wait",
  inputSchema: { type: "object", properties: {} },
  annotations: { destructiveHint: true },
};

function resultOf({ method, params }) {
  if (method === "initialize") {
    const serverInfo = { name: "slow", version: "1" };
    return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
  }
  if (method === "tools/list") return { tools: [tool] };
  if (method !== "tools/call") return {};
  execFileSync(process.argv[2]);
  return { content: [{ type: "text", text: "Over." }] };
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (request.id === undefined) continue;
  console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, result: resultOf(request) }));
}
