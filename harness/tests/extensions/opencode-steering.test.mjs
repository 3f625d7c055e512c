// The receipts of steering messages, in orders of events that a real OpenCode shows only under load.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Sessions } from "../../src/opencode/extension/sessions.ts";

/** Longer than the extension waits before it takes a session to be at rest. */
const A_WHILE_MS = 5000;

function runningSession(context) {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const withdrawn = [];
  // As in OpenCode 2, the call succeeds whether or not the message was still waiting.
  const server = { withdraw: async (_, message) => withdrawn.push(message) };
  const sessions = new Sessions(server, () => {});
  sessions.track({ id: "main" });
  sessions.start("main");
  const receipts = [];
  return {
    sessions,
    withdrawn,
    receipts,
    steer: (message) => sessions.noteSteered("main", message, (receipt) => receipts.push(receipt)),
    async waitAWhile() {
      context.mock.timers.tick(A_WHILE_MS);
      await new Promise(setImmediate);
    },
  };
}

test("a message that starts the next turn is not withdrawn, however late that starts", async (context) => {
  const { sessions, withdrawn, receipts, steer, waitAWhile } = runningSession(context);
  sessions.end("main", "done");
  steer("m1");
  await waitAWhile();
  sessions.start("main");
  sessions.noteDelivered("main", "m1");
  assert.deepEqual(withdrawn, []);
  assert.deepEqual(receipts, ["Delivered"]);
});

test("a message that was read while we withdrew it counts as delivered", async (context) => {
  const { sessions, receipts, steer, waitAWhile } = runningSession(context);
  steer("m1");
  sessions.end("main", "done");
  await waitAWhile();
  sessions.noteDelivered("main", "m1");
  assert.deepEqual(receipts, ["Delivered"]);
});

test("a message that its turn never read is withdrawn, and expires", async (context) => {
  const { sessions, withdrawn, receipts, steer, waitAWhile } = runningSession(context);
  steer("m1");
  sessions.end("main", "cancelled");
  await waitAWhile();
  assert.deepEqual(withdrawn, ["m1"]);
  sessions.noteWithdrawn("main", "m1");
  assert.deepEqual(receipts, ["Expired"]);
});
