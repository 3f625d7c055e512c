// The tree as it stood. Only the rows in view exist.

/** @import { Agent, Recording, Spot, TreeRow } from "replay/types" */
import { byId, element, scrollToShow } from "replay/dom";
import { MARKS } from "replay/format";
import { detail, title } from "replay/labels";

const ROW_PIXELS = 42;

/** @typedef {{ agent: Agent, standing: TreeRow }} Row */

export class Tree {
  #list = byId("tree", HTMLElement);
  #sheet = byId("tree-rows", HTMLElement);
  /** @type {Row[]} */
  #rows = [];
  /** @type {Agent | undefined} */
  #selected;
  /** A selection can come just before the moment at which its agent has a row. */
  #selectionUnseen = false;
  #agents;

  /**
   * @param {Recording} recording
   * @param {(agent: Agent) => void} select
   * @param {(spot: Spot, byKey: boolean) => void} open
   */
  constructor(recording, select, open) {
    this.#agents = recording.agents;
    this.#list.style.setProperty("--all-rows", `${this.#agents.length * ROW_PIXELS}px`);
    this.#list.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.#list);
    // Rows are remade while playing, so a press and its release may not meet the same one.
    this.#sheet.addEventListener("mousedown", (event) => {
      const offset = event.clientY - this.#sheet.getBoundingClientRect().top;
      const row = this.#rows[Math.floor(offset / ROW_PIXELS)];
      if (row) open({ agent: row.agent }, false);
    });
    this.#list.addEventListener("keydown", (event) => {
      const at = this.#selectedRow();
      /** @type {Record<string, number>} */
      const moves = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: this.#rows.length - 1 };
      const row = this.#rows[event.key === "Enter" ? at : (moves[event.key] ?? -1)];
      if (!row) return;
      event.preventDefault();
      if (event.key === "Enter") open({ agent: row.agent }, true);
      else select(row.agent);
    });
  }

  /** @param {TreeRow[]} standings */
  show(standings) {
    const present = new Map(standings.map((standing) => [standing.id, standing]));
    this.#rows = this.#agents.flatMap((agent) => {
      const standing = present.get(agent.row_id);
      return standing ? [{ agent, standing }] : [];
    });
    const statuses = this.#rows.flatMap((row) => (row.agent.status ? [row.standing.status] : []));
    byId("tally", HTMLElement).textContent = Object.keys(MARKS)
      .map((status) => `${statuses.filter((other) => other === status).length} ${status}`)
      .filter((tally) => !tally.startsWith("0"))
      .join(" · ");
    this.#sheet.style.height = `${this.#rows.length * ROW_PIXELS}px`;
    this.#draw();
  }

  /** @param {Agent} agent */
  select(agent) {
    this.#selected = agent;
    this.#selectionUnseen = true;
    this.#list.setAttribute("aria-activedescendant", `row-${agent.id}`);
    this.#draw();
  }

  #selectedRow() {
    return this.#rows.findIndex((row) => row.agent === this.#selected);
  }

  #draw() {
    const top = this.#selectionUnseen ? this.#selectedRow() * ROW_PIXELS : -1;
    if (top >= 0) {
      scrollToShow(this.#list, top, top + ROW_PIXELS);
      this.#selectionUnseen = false;
    }
    const first = Math.floor(this.#list.scrollTop / ROW_PIXELS);
    const rows = this.#rows.slice(first, first + 2 + this.#list.clientHeight / ROW_PIXELS);
    this.#sheet.style.paddingTop = `${first * ROW_PIXELS}px`;
    this.#sheet.replaceChildren(...rows.map((row) => this.#element(row)));
  }

  /** @param {Row} row */
  #element({ agent, standing }) {
    const status = agent.status ? `${MARKS[standing.status]} ${standing.status}` : "";
    const isLive = ["running", "waiting", "idle"].includes(standing.status);
    const used = isLive ? standing.tokens : agent.tokens;
    const tokens = used === null ? "" : `${used} tok`;
    const who = [title(agent), element("span", "figure cost", agent.cost ?? "")];
    const what = [
      element("span", `status ${standing.status}`, status),
      element("span", "tool", standing.tool ?? ""),
      detail("span", standing.doing ?? ""),
      element("span", "figure tokens", tokens),
    ];
    const lines = [element("div", "head", ...who), element("div", "head", ...what)];
    const row = element("div", "row", ...lines);
    row.id = `row-${agent.id}`;
    row.role = "treeitem";
    row.ariaLevel = String(agent.depth + 1);
    row.ariaSelected = String(agent === this.#selected);
    row.style.cssText = `height: ${ROW_PIXELS}px; --depth: ${agent.depth}`;
    return row;
  }
}
