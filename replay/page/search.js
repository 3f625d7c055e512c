// Searches the recording and not the page, so that closed panels are covered.

/** @import { Recording, Spot, Step } from "replay/types" */
import { byId } from "replay/dom";

export class Search {
  #field = byId("search", HTMLInputElement);
  /** @type {Spot[]} */
  #hits = [];
  #current = -1;
  #open;
  /** @type {RegExp | undefined} */
  pattern;

  /**
   * @param {Recording} recording
   * @param {(spot: Spot) => void} open
   */
  constructor(recording, open) {
    this.#open = open;
    this.#field.addEventListener("input", () => this.#find(recording));
    this.#field.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      // From here on, `n` and `N` are keys and not text.
      this.#field.blur();
      this.step(event.shiftKey ? -1 : 1);
    });
    document.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      this.#field.value = "";
      this.#field.blur();
      this.#find(recording);
    });
  }

  focus() {
    this.#field.select();
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const count = this.#hits.length;
    if (count === 0) return;
    this.#current = this.#current < 0 && direction < 0 ? count - 1 : this.#current + direction;
    this.#current = (this.#current + count) % count;
    byId("hits", HTMLElement).textContent = `${this.#current + 1} of ${count}`;
    const hit = this.#hits[this.#current];
    if (hit) this.#open(hit);
  }

  /** @param {Recording} recording */
  #find(recording) {
    const literal = this.#field.value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const pattern = (this.pattern = literal ? new RegExp(literal, "i") : undefined);
    /** @param {(string | null)[]} texts */
    const match = (texts) => texts.some((text) => text && pattern?.test(text));
    this.#hits = recording.agents.flatMap((agent) => [
      ...(match([agent.name, agent.task, agent.status, agent.reason, agent.id]) ? [{ agent }] : []),
      ...agent.steps.filter((step) => match(textsOf(step))).map((step) => ({ agent, step })),
    ]);
    this.#current = -1;
    CSS.highlights.delete("match");
    byId("hits", HTMLElement).textContent = pattern ? `${this.#hits.length} found` : "";
    byId("found", HTMLElement).hidden = !pattern;
  }
}

/** @param {Step} step */
function textsOf(step) {
  if (step.kind !== "call") return [step.text];
  const files = step.files.flatMap((file) => [file.path, file.diff]);
  return [
    step.name,
    step.summary,
    step.failed ? "failed" : null,
    step.input,
    step.result,
    ...files,
  ];
}
