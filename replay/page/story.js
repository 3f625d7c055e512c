// What each agent said and did. A delegation is a panel under the step that started it, and
// nothing is built until it is opened.

/** @import { Agent, Call, FileChange, Recording, Spot, Step } from "replay/types" */
import { diff, filesSummary, heading } from "replay/changes";
import { byId, element } from "replay/dom";
import { MARKS, clock, duration } from "replay/format";
import { detail, title } from "replay/labels";

const STEPS_AT_A_TIME = 200;
/** A longer text is folded. */
const SHORT = { lines: 20, characters: 2000 };

export class Story {
  #recording;
  #seek;
  /** @type {Map<Agent | undefined, Agent[]>} */
  #children;
  /** @type {Map<Step | Agent, HTMLElement>} */
  #built = new Map();
  /** @type {Map<Step | Agent, () => void>} How to build each item that is still held back. */
  #heldBack = new Map();
  /** @type {WeakMap<Element, () => void>} */
  #openers = new WeakMap();

  /**
   * @param {Recording} recording
   * @param {(time: number) => void} seek
   */
  constructor(recording, seek) {
    this.#recording = recording;
    this.#seek = seek;
    this.#children = Map.groupBy(recording.agents, (agent) => this.#parent(agent));
    const [top] = recording.agents;
    if (!top) return;
    byId("story", HTMLElement).append(this.#build(top));
    this.#open(top);
  }

  /**
   * Opens whatever hides a spot, and scrolls to it.
   * @param {Spot} spot
   * @param {RegExp | undefined} pattern What to mark in it.
   */
  reveal({ agent, step }, pattern) {
    /** @type {(Step | Agent)[]} */
    const path = step ? [step] : [];
    /** @type {Agent | undefined} */
    let above = agent;
    for (; above; above = this.#parent(above)) path.unshift(above);
    for (const item of path) this.#open(item);
    const target = this.#built.get(step ?? agent);
    if (!target) return;
    document.querySelector(".current")?.classList.remove("current");
    target.classList.add("current");
    target.scrollIntoView({ block: "start" });
    const ranges = pattern ? matches(target, pattern) : [];
    for (const range of ranges) {
      const texts = range.startContainer.parentElement?.closest("details.texts");
      texts?.setAttribute("open", "");
      const long = range.startContainer.parentElement?.closest(".long");
      long?.classList.add("whole");
    }
    const text = ranges[0]?.startContainer.parentElement?.closest(".long > *");
    const offset = ranges[0]?.getBoundingClientRect().top ?? 0;
    if (text) text.scrollTop += offset - text.getBoundingClientRect().top - text.clientHeight / 2;
    CSS.highlights.set("match", new Highlight(...ranges));
    const [story, first] = [byId("story", HTMLElement), ranges[0]?.getBoundingClientRect()];
    const below = (first?.bottom ?? 0) - story.getBoundingClientRect().bottom;
    if (below > 0) story.scrollTop += below + story.clientHeight / 2;
  }

  /** Gives the keyboard to what was last revealed. */
  focus() {
    const summary = document.querySelector(".current > summary");
    if (summary instanceof HTMLElement) summary.focus({ preventScroll: true });
  }

  /**
   * Gives the keyboard to the next or the previous line that is on show.
   * @param {1 | -1} direction
   */
  moveFocus(direction) {
    const story = byId("story", HTMLElement);
    const stops = [...story.querySelectorAll("summary, .message, .more")].filter((stop) =>
      stop.checkVisibility(),
    );
    const from = story.contains(document.activeElement)
      ? document.activeElement
      : story.querySelector(".current > summary, .message.current");
    const at = stops.findLastIndex((stop) => stop.contains(from));
    const next = stops[at < 0 ? 0 : at + direction];
    if (!(next instanceof HTMLElement)) return;
    next.focus({ preventScroll: true });
    next.scrollIntoView({ block: "nearest" });
  }

  /** @param {Agent} agent */
  #parent(agent) {
    return this.#recording.agents[agent.parent ?? -1];
  }

  /**
   * Its steps and its children. A child is under the call that started it, or where its start
   * falls if that call is not known.
   * @param {Agent} agent
   * @returns {(Step | Agent)[]}
   */
  #sequence(agent) {
    const calls = new Map(agent.steps.filter(isCall).map((call) => [call.id, call]));
    const byCall = Map.groupBy(this.#children.get(agent) ?? [], (child) =>
      calls.get(child.spawned_by ?? ""),
    );
    const time = (/** @type {Step | Agent} */ item) => ("kind" in item ? item.at : item.start);
    return [...agent.steps, ...(byCall.get(undefined) ?? [])]
      .sort((one, other) => time(one) - time(other))
      .flatMap((item) => [item, ...(isCall(item) ? (byCall.get(item) ?? []) : [])]);
  }

  /** @param {Step | Agent} item */
  #open(item) {
    if (!this.#built.has(item)) this.#heldBack.get(item)?.();
    const fold = this.#built.get(item);
    if (fold) this.#openers.get(fold)?.();
  }

  /**
   * @param {Step | Agent} item
   * @returns {HTMLElement}
   */
  #build(item) {
    const built = "kind" in item ? this.#step(item) : this.#panel(item);
    this.#built.set(item, built);
    return built;
  }

  /**
   * @param {string} className
   * @param {(Node | string)[]} summary
   * @param {() => Node[]} contents
   */
  #fold(className, summary, contents) {
    const fold = element("details", className, element("summary", "", ...summary));
    const open = () => {
      if (fold.childElementCount === 1) fold.append(element("div", "inside", ...contents()));
      fold.open = true;
    };
    fold.addEventListener("toggle", () => fold.open && open());
    this.#openers.set(fold, open);
    return fold;
  }

  /** @param {Agent} agent */
  #panel(agent) {
    const status = agent.status ? `${MARKS[agent.status]} ${agent.status}` : "";
    const summary = [
      title(agent),
      element("span", `status ${agent.status}`, status),
      element("span", "figure", duration(agent.end - agent.start)),
      element("span", "figure cost", agent.subtree_cost ?? ""),
      element("span", "reason", agent.reason ?? ""),
    ];
    return this.#fold("agent", summary, () => {
      const facts = agent.facts.map(([label, value]) =>
        element("div", "", element("dt", "", label), element("dd", "", value)),
      );
      const steps = this.#batches(this.#sequence(agent));
      return [element("dl", "", ...facts), ...this.#files(agent), ...steps];
    });
  }

  /** @param {Agent} agent */
  #files(agent) {
    const file = (/** @type {FileChange} */ file) =>
      this.#fold("file", heading(file), () => [folded(diff(file))]);
    const note = element("div", "label", agent.files_note ?? "");
    const list = () => [...agent.files.map(file), note];
    return agent.files.length > 0 ? [this.#fold("files", filesSummary(agent), list)] : [];
  }

  /** @param {(Step | Agent)[]} items */
  #batches(items) {
    const nodes = items.slice(0, STEPS_AT_A_TIME).map((item) => this.#build(item));
    for (let from = STEPS_AT_A_TIME; from < items.length; from += STEPS_AT_A_TIME) {
      const batch = items.slice(from, from + STEPS_AT_A_TIME);
      const button = element("button", "more", `Show steps ${from + 1}–${from + batch.length}`);
      const show = () => button.replaceWith(...batch.map((item) => this.#build(item)));
      button.addEventListener("click", show);
      for (const item of batch) this.#heldBack.set(item, show);
      nodes.push(button);
    }
    return nodes;
  }

  /** @param {Step} step */
  #step(step) {
    const time = element("button", "time", clock(Math.max(0, step.at - this.#recording.start), 1));
    time.title = "Show the tree at this moment";
    time.addEventListener("click", () => this.#seek(step.at));
    if (step.kind === "call") return this.#call(step, time);
    const [label, text] = [element("span", "label", step.kind), element("div", "text", step.text)];
    if (step.kind === "thinking") return this.#fold("call", [label, time], () => [folded(text)]);
    const head = element("div", "head", label, time);
    const message = element("div", `message ${step.kind}`, head, folded(text));
    // The arrow keys stop here, and Tab does not.
    message.tabIndex = -1;
    return message;
  }

  /**
   * @param {Call} call
   * @param {HTMLElement} time
   */
  #call(call, time) {
    const summary = [
      element("span", "name", call.name),
      detail("code", call.summary),
      element("span", "status failed", call.failed ? "✗ failed" : ""),
      element("span", "figure", call.end === null ? "no result" : duration(call.end - call.at)),
      time,
    ];
    return this.#fold("call", summary, () => callContents(call));
  }
}

/**
 * A call's diffs, arguments and result. Where the diffs tell it all, the texts are folded away.
 * @param {Call} call
 */
function callContents({ files, input, result }) {
  const diffs = files.flatMap((file) => [
    element("div", "head", ...heading(file)),
    folded(diff(file)),
  ]);
  const texts = [input, result].flatMap((text) => (text ? [folded(element("pre", "", text))] : []));
  if (texts.length === 0) {
    return files.length > 0 ? diffs : [element("span", "label", "No text was kept")];
  }
  if (files.length === 0 || files.some((file) => !file.diff)) return [...diffs, ...texts];
  const summary = element("summary", "label", "Arguments and result");
  return [...diffs, element("details", "texts", summary, ...texts)];
}

/**
 * Shows only the start of a long text, until it is asked for.
 * @param {HTMLElement} text
 */
function folded(text) {
  const lines = text.textContent.trimEnd().split("\n").length;
  if (lines <= SHORT.lines && text.textContent.length <= SHORT.characters) return text;
  const label = lines > SHORT.lines ? `All ${lines.toLocaleString("en")} lines` : "All of it";
  const button = element("button", "more", label);
  const long = element("div", "long", text, button);
  button.addEventListener("click", () => {
    if (!long.classList.toggle("whole")) long.scrollIntoView({ block: "nearest" });
  });
  return long;
}

/**
 * @param {Step | Agent} item
 * @returns {item is Call}
 */
function isCall(item) {
  return "kind" in item && item.kind === "call";
}

/**
 * @param {HTMLElement} root
 * @param {RegExp} pattern
 */
function matches(root, pattern) {
  const ranges = [];
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode;
    for (const match of (node.textContent ?? "").matchAll(new RegExp(pattern, "gi"))) {
      const range = new Range();
      range.setStart(node, match.index);
      range.setEnd(node, match.index + match[0].length);
      ranges.push(range);
    }
  }
  return ranges.slice(0, 1000);
}
