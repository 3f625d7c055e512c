// The timeline's zoom, pan and pointer. `paint` draws it.

/** @import { Agent, Recording, Spot } from "replay/types" */
import { byId, oncePerFrame, scrollToShow } from "replay/dom";
import { duration } from "replay/format";
import { nameAndTask } from "replay/labels";
import { laneAt, layOut, trackPixels } from "replay/lanes";
import { AXIS_PIXELS, gutter, paint, plotWidth } from "replay/paint";

const NARROWEST_MICROS = 10_000;
const NEAR_PIXELS = 3;

export class Timeline {
  #box = byId("timeline", HTMLElement);
  #canvas = byId("canvas", HTMLCanvasElement);
  #redraw = oncePerFrame(() => this.#paint());
  /** @type {Agent | undefined} */
  #selected;
  #recording;
  #lanes;
  #from;
  #span;
  #time;

  /**
   * @param {Recording} recording
   * @param {(time: number) => void} seek
   * @param {(spot: Spot) => void} open
   */
  constructor(recording, seek, open) {
    this.#recording = recording;
    this.#from = this.#time = recording.start;
    this.#span = this.#whole;
    this.#lanes = layOut(recording.agents);
    const height = this.#lanes.reduce((sum, lane) => sum + lane.height, AXIS_PIXELS + 6);
    byId("lanes", HTMLElement).style.height = `${height}px`;
    this.#box.addEventListener("scroll", this.#redraw);
    new ResizeObserver(this.#redraw).observe(this.#box);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", this.#redraw);
    this.#canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.#listenToPointer(seek, open);
  }

  get #whole() {
    return Math.max(NARROWEST_MICROS, this.#recording.end - this.#recording.start);
  }

  get #microsPerPixel() {
    return this.#span / plotWidth(this.#box.clientWidth);
  }

  get #showsTime() {
    return this.#time >= this.#from && this.#time <= this.#from + this.#span;
  }

  /** @param {number} time */
  showTime(time) {
    this.#time = time;
    if (!this.#showsTime) this.#look(time - this.#span / 2, this.#span);
    this.#paint();
  }

  /** @param {Agent} agent */
  select(agent) {
    this.#selected = agent;
    const lane = this.#lanes.find((lane) => lane.agent === agent);
    if (lane) scrollToShow(this.#box, lane.top, lane.top + AXIS_PIXELS + lane.height);
    this.#redraw();
  }

  /**
   * @param {number} factor Zero shows the whole.
   * @param {number} pivot The time that stays in place.
   */
  zoom(factor, pivot = this.#showsTime ? this.#time : this.#from + this.#span / 2) {
    const span = Math.min(this.#whole, Math.max(NARROWEST_MICROS, this.#span / factor));
    this.#look(pivot - ((pivot - this.#from) * span) / this.#span, span);
  }

  /** @param {1 | -1} direction */
  pan(direction) {
    this.#look(this.#from + (direction * this.#span) / 8, this.#span);
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  #look(from, span) {
    const { start } = this.#recording;
    this.#from = Math.min(start + this.#whole - span, Math.max(start, from));
    this.#span = span;
    this.#box.dataset.middle = String(Math.round(this.#from + span / 2 - start));
    const zoom = this.#whole / span;
    byId("zoom", HTMLElement).textContent = `${zoom < 10 ? +zoom.toFixed(1) : Math.round(zoom)}×`;
    this.#redraw();
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    if (event.ctrlKey || event.metaKey) {
      this.zoom(2 ** (-event.deltaY / 150), this.#timeAt(event));
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.#look(this.#from + event.deltaX * this.#microsPerPixel, this.#span);
    } else {
      return;
    }
    event.preventDefault();
  }

  /**
   * A drag on the axis scrubs, a drag on the lanes pans, and a click opens.
   * @param {(time: number) => void} seek
   * @param {(spot: Spot) => void} open
   */
  #listenToPointer(seek, open) {
    /** @type {{ x: number, from: number, scrubs: boolean } | undefined} */
    let press;
    this.#canvas.addEventListener("pointerdown", (event) => {
      press = { x: event.clientX, from: this.#from, scrubs: event.offsetY < AXIS_PIXELS };
      this.#canvas.setPointerCapture(event.pointerId);
      if (press.scrubs) seek(this.#timeAt(event));
    });
    this.#canvas.addEventListener("pointermove", (event) => {
      if (!press) this.#canvas.title = describe(this.#spotAt(event));
      else if (press.scrubs) seek(this.#timeAt(event));
      else this.#look(press.from + (press.x - event.clientX) * this.#microsPerPixel, this.#span);
    });
    this.#canvas.addEventListener("pointerup", (event) => {
      const spot = this.#spotAt(event);
      if (spot && press?.scrubs === false && Math.abs(event.clientX - press.x) <= NEAR_PIXELS) {
        open(spot);
      }
    });
    this.#canvas.addEventListener("lostpointercapture", () => (press = undefined));
  }

  /** @param {MouseEvent} event */
  #timeAt(event) {
    return this.#from + (event.offsetX - gutter(this.#box.clientWidth)) * this.#microsPerPixel;
  }

  /**
   * @param {MouseEvent} event
   * @returns {Spot | undefined}
   */
  #spotAt(event) {
    const y = event.offsetY - AXIS_PIXELS + this.#box.scrollTop;
    const lane = this.#lanes[laneAt(this.#lanes, y)];
    if (!lane || event.offsetY < AXIS_PIXELS) return undefined;
    const { agent, top, tracks } = lane;
    const [time, near] = [this.#timeAt(event), NEAR_PIXELS * this.#microsPerPixel];
    if (time < this.#from) return { agent };
    const track = Math.floor((y - top - 4) / trackPixels(lane));
    const step = tracks[Math.max(0, Math.min(tracks.length - 1, track))]?.findLast(
      (call) => call.at - near <= time && time <= (call.end ?? call.at) + near,
    );
    return { agent, step };
  }

  #paint() {
    paint(this.#canvas, this.#lanes, this.#recording.start, {
      width: this.#box.clientWidth,
      height: this.#box.clientHeight,
      scroll: this.#box.scrollTop,
      from: this.#from,
      span: this.#span,
      time: this.#time,
      selected: this.#selected,
    });
  }
}

/** @param {Spot | undefined} spot */
function describe(spot) {
  if (!spot) return "";
  const { agent, step } = spot;
  if (step?.kind !== "call") {
    const facts = [nameAndTask(agent), agent.status, duration(agent.end - agent.start), agent.cost];
    return facts.filter(Boolean).join(" · ");
  }
  const took = step.end === null ? "no result" : duration(step.end - step.at);
  return `${step.name} ${step.summary} · ${took}${step.failed ? " · failed" : ""}`;
}
