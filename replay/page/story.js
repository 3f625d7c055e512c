// What each agent said and did. A delegation is a panel under the step that started it, and
// nothing is built until it is opened.

/** @import { Agent, Call, Recording, Spot, Step } from "replay/types" */
import { byId, element } from "replay/dom";
import { MARKS, clock, duration } from "replay/format";

const STEPS_AT_A_TIME = 200;

export class Story {
  #recording;
  #seek;
  /** @type {Map<Agent, (Step | Agent)[]>} Steps, each followed by the children that it started. */
  #sequences = new Map();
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
    for (const agent of recording.agents) this.#sequences.set(agent, [...agent.steps]);
    for (const agent of recording.agents) this.#place(agent);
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
    CSS.highlights.set("match", new Highlight(...ranges));
    const [story, first] = [byId("story", HTMLElement), ranges[0]?.getBoundingClientRect()];
    const below = (first?.bottom ?? 0) - story.getBoundingClientRect().bottom;
    if (below > 0) story.scrollTop += below + story.clientHeight / 2;
  }

  /** @param {Agent} agent */
  #parent(agent) {
    return this.#recording.agents[agent.parent ?? -1];
  }

  /**
   * Under the call that started it, or where its start falls if that call is not known.
   * @param {Agent} child
   */
  #place(child) {
    const parent = this.#parent(child);
    const sequence = parent && this.#sequences.get(parent);
    if (!sequence) return;
    const call = sequence.findIndex((item) => isCall(item) && item.id === child.spawned_by);
    const next = sequence.findIndex(
      (item, index) => "kind" in item && (call >= 0 ? index > call : item.at > child.start),
    );
    sequence.splice(next < 0 ? sequence.length : next, 0, child);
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
      element("span", "name", agent.name),
      element("span", `status ${agent.status}`, status),
      element("span", "doing", agent.reason ?? ""),
      element("span", "figure", duration(agent.end - agent.start)),
      element("span", "figure cost", agent.subtree_cost ?? ""),
    ];
    return this.#fold("agent", summary, () => {
      const facts = agent.facts.map(([label, value]) =>
        element("div", "", element("dt", "", label), element("dd", "", value)),
      );
      return [element("dl", "", ...facts), ...this.#batches(this.#sequences.get(agent) ?? [])];
    });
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
    if (step.kind === "thinking") return this.#fold("call", [label, time], () => [text]);
    return element("div", `message ${step.kind}`, element("div", "head", label, time), text);
  }

  /**
   * @param {Call} call
   * @param {HTMLElement} time
   */
  #call(call, time) {
    const summary = [
      element("span", "name", call.name),
      element("code", "doing", call.summary),
      element("span", "status failed", call.failed ? "✗ failed" : ""),
      element("span", "figure", call.end === null ? "no result" : duration(call.end - call.at)),
      time,
    ];
    return this.#fold("call", summary, () => {
      const texts = [call.input, call.result].flatMap((text) => (text ? [text] : []));
      if (texts.length === 0) return [element("span", "label", "No text was kept")];
      return texts.map((text) => element("pre", "", text));
    });
  }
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
