// Drives two servers with the official client: a parent's, and that of a child which it runs.
// Usage: node mcp-client.mjs NODE_MODULES BRIDGE

import { createRequire } from "node:module";

const [packages, bridge] = process.argv.slice(2);
const require = createRequire(`${packages}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const latest = require("@modelcontextprotocol/client");
const latestStdio = require("@modelcontextprotocol/client/stdio");
// Like some harnesses, the client leaves Zellij's variables out of a server's environment.
const env = { ZELLIJ_SUBAGENTS_STATE_DIR: process.env.ZELLIJ_SUBAGENTS_STATE_DIR };

async function connect(...args) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: bridge, args, env }));
  return client;
}

async function call(client, name, input, options) {
  return (await client.callTool({ name, arguments: input }, undefined, options)).structuredContent;
}

const parent = await connect("mcp");
const child = await connect("run", "--name", "child", "--", bridge, "mcp");
await call(child, "update_task", { id: "lint", status: "running", summary: "Reading routes.rs" });
const tools = (await parent.listTools()).tools.map(({ name }) => name);
const listed = await call(parent, "list_tasks", {});
// It waits for longer than this client would wait for a call that shows no progress.
const impatient = { timeout: 5000, resetTimeoutOnProgress: true, onprogress() {} };
const asked = await call(child, "ask", { question: "Go on?", id: "lint", timeout: 6 }, impatient);
const current = new latest.Client(
  { name: "test", version: "1" },
  { versionNegotiation: { mode: { pin: "2026-07-28" } } },
);
await current.connect(
  new latestStdio.StdioClientTransport({ command: bridge, args: ["mcp"], env }),
);
const stateless = {
  tools: (await current.listTools()).tools.map(({ name }) => name),
  called: await current.callTool({ name: "list_tasks", arguments: {} }),
};
await current.close();
await child.close();
await parent.close();
console.log(JSON.stringify({ tools, listed, asked, stateless }));
