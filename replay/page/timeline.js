// The timeline's zoom, pan and pointer. `paint` draws it.

/** @import { Agent, Recording, Spot } from "replay/types" */
import { byId, oncePerFrame, scrollToShow } from "replay/dom";
import { duration } from "replay/format";
import { AXIS_PIXELS, LANE_PIXELS, gutter, paint, plotWidth } from "replay/paint";

const NARROWEST_MICROS = 10_000;
const NEAR_PIXELS = 3;

export class Timeline {
  #box = byId("timeline", HTMLElement);
  #canvas = byId("canvas", HTMLCanvasElement);
  #redraw = oncePerFrame(() => this.#paint());
  /** @type {Agent | undefined} */
  #selected;
  #recording;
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
    const height = AXIS_PIXELS + recording.agents.length * LANE_PIXELS + 6;
    byId("lanes", HTMLElement).style.height = `${height}px`;
    this.#box.addEventListener("scroll", this.#redraw);
    new ResizeObserver(this.#redraw).observe(this.#box);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", this.#redraw);
    this.#box.addEventListener("keydown", (event) => {
      if (event.key === "ArrowLeft") this.#look(this.#from - this.#span / 8, this.#span);
      if (event.key === "ArrowRight") this.#look(this.#from + this.#span / 8, this.#span);
    });
    this.#canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.#listenToPointer(seek, open);
  }

  get #whole() {
    return Math.max(NARROWEST_MICROS, this.#recording.end - this.#recording.start);
  }

  get #microsPerPixel() {
    return this.#span / plotWidth(this.#box.clientWidth);
  }

  /** @param {number} time */
  showTime(time) {
    this.#time = time;
    const inView = time >= this.#from && time <= this.#from + this.#span;
    if (!inView) this.#look(time - this.#span / 2, this.#span);
    this.#paint();
  }

  /** @param {Agent} agent */
  select(agent) {
    this.#selected = agent;
    const top = this.#recording.agents.indexOf(agent) * LANE_PIXELS;
    scrollToShow(this.#box, top, top + AXIS_PIXELS + LANE_PIXELS);
    this.#redraw();
  }

  /**
   * @param {number} factor Zero shows the whole.
   * @param {number} pivot The time that stays in place.
   */
  zoom(factor, pivot = this.#time) {
    const span = Math.min(this.#whole, Math.max(NARROWEST_MICROS, this.#span / factor));
    this.#look(pivot - ((pivot - this.#from) * span) / this.#span, span);
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  #look(from, span) {
    const { start } = this.#recording;
    this.#from = Math.min(start + this.#whole - span, Math.max(start, from));
    this.#span = span;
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
    const lane = Math.floor((event.offsetY - AXIS_PIXELS + this.#box.scrollTop) / LANE_PIXELS);
    const agent = this.#recording.agents[lane];
    if (!agent || event.offsetY < AXIS_PIXELS) return undefined;
    const [time, near] = [this.#timeAt(event), NEAR_PIXELS * this.#microsPerPixel];
    if (time < this.#from) return { agent };
    const step = agent.steps.findLast(
      (call) =>
        call.kind === "call" && call.at - near <= time && time <= (call.end ?? call.at) + near,
    );
    return { agent, step };
  }

  #paint() {
    paint(this.#canvas, this.#recording, {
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
    const facts = [agent.name, agent.status, duration(agent.end - agent.start), agent.cost];
    return facts.filter(Boolean).join(" · ");
  }
  const took = step.end === null ? "no result" : duration(step.end - step.at);
  return `${step.name} ${step.summary} · ${took}${step.failed ? " · failed" : ""}`;
}
