// Loads the recording, and joins the timeline, tree, story, search and transport.

/** @import { Agent, Recording, Spot, TreeRow } from "replay/types" */
import init, { Player } from "replay/core";
import { byId, oncePerFrame } from "replay/dom";
import { duration } from "replay/format";
import { numberTwins } from "replay/labels";
import { Search } from "replay/search";
import { Story } from "replay/story";
import { Timeline } from "replay/timeline";
import { Transport } from "replay/transport";
import { Tree } from "replay/tree";

/** @param {string} id */
const embedded = (id) => byId(id, HTMLScriptElement).text;

/** @type {Recording} */
const recording = JSON.parse(embedded("recording"));
numberTwins(recording.agents);
await init({ module_or_path: Uint8Array.from(atob(embedded("wasm")), (c) => c.charCodeAt(0)) });
const player = new Player(embedded("journal"));

const redraw = oncePerFrame(() => {
  /** @type {TreeRow[]} */
  const standings = JSON.parse(player.tree_at(transport.time));
  tree.show(standings);
  timeline.showTime(transport.time);
  document.body.dataset.time = String(transport.time);
});

/** @param {Agent} agent */
function select(agent) {
  tree.select(agent);
  timeline.select(agent);
}

/** @param {Spot} spot */
function open(spot) {
  select(spot.agent);
  story.reveal(spot, search.pattern);
  if (spot.step) transport.seek(spot.step.at);
}

const transport = new Transport(recording, redraw);
const story = new Story(recording, (time) => transport.seek(time));
const tree = new Tree(recording, select, (spot, byKey) => {
  open(spot);
  if (byKey) story.focus();
});
const timeline = new Timeline(recording, (time) => transport.seek(time), open);
const search = new Search(recording, open);

/** @type {Record<string, () => void>} */
const KEYS = {
  "/": () => search.focus(),
  n: () => search.step(1),
  N: () => search.step(-1),
  p: () => transport.toggle(),
  ",": () => transport.step(-1),
  ".": () => transport.step(1),
  "+": () => timeline.zoom(2),
  "=": () => timeline.zoom(2),
  "-": () => timeline.zoom(1 / 2),
  0: () => timeline.zoom(0),
  ArrowLeft: () => timeline.pan(-1),
  ArrowRight: () => timeline.pan(1),
  ArrowUp: () => story.moveFocus(-1),
  ArrowDown: () => story.moveFocus(1),
};

/**
 * Whether the key does something of its own in the element that has the focus.
 * @param {KeyboardEvent} event
 */
function isTaken({ key, target }) {
  if (!(target instanceof Element)) return false;
  if (target.matches("#search")) return true;
  if (target.matches("#scrubber")) return key.startsWith("Arrow");
  return target.matches("#tree, #timeline, .whole > :first-child") && /^Arrow(Up|Down)$/.test(key);
}

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key];
  if (!action || isTaken(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
for (const button of document.querySelectorAll("button")) {
  const action = KEYS[button.dataset.key ?? ""];
  if (action) button.addEventListener("click", action);
}

const [top] = recording.agents;
const size = recording.agents.length;
document.title = `${top?.name} – replay`;
byId("name", HTMLElement).textContent = top?.name ?? "";
byId("summary", HTMLElement).textContent = [
  new Date(recording.start / 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
  duration(recording.end - recording.start),
  `${size} agent${size === 1 ? "" : "s"}`,
  top?.subtree_cost && `${top.subtree_cost} in all`,
  !recording.content && "prompts and results left out",
]
  .filter(Boolean)
  .join(" · ");
byId("cost-note", HTMLElement).textContent = recording.cost_note;
redraw();
