// Draws the lanes that are in view. Calls that fall on one pixel are drawn once.

/** @import { Agent, Call } from "replay/types" */
/** @import { Lane } from "replay/lanes" */
import { MARKS, clock } from "replay/format";
import { nameAndTask } from "replay/labels";
import { LANE_PIXELS, laneAt, trackPixels } from "replay/lanes";

export const AXIS_PIXELS = 26;
/** A narrower gutter has room for an agent's task or its name, but not for both. */
const WIDE_GUTTER_PIXELS = 240;
const TICK_PIXELS = 90;
const TICK_SECONDS = [
  0.001, 0.005, 0.02, 0.1, 0.5, 1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 21600,
];

/**
 * @typedef {object} View
 * @property {number} width
 * @property {number} height
 * @property {number} scroll
 * @property {number} from
 * @property {number} span
 * @property {number} time
 * @property {Agent | undefined} selected
 */

/** @param {number} width */
export const gutter = (width) => Math.min(340, Math.round(width * 0.4));
/** @param {number} width */
export const plotWidth = (width) => Math.max(1, width - gutter(width) - 16);

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Lane[]} lanes
 * @param {number} start
 * @param {View} view
 */
export function paint(canvas, lanes, start, view) {
  const context = canvas.getContext("2d");
  if (!context) return;
  const { width, height } = view;
  const pixels = (/** @type {number} */ length) => Math.round(length * devicePixelRatio);
  if (canvas.width !== pixels(width) || canvas.height !== pixels(height)) {
    Object.assign(canvas, { width: pixels(width), height: pixels(height) });
  }
  canvas.style.height = `${height}px`;
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  const brush = new Brush(context, view);

  for (const lane of lanes.slice(
    laneAt(lanes, view.scroll),
    laneAt(lanes, view.scroll + height) + 1,
  )) {
    brush.lane(lane, AXIS_PIXELS + lane.top - view.scroll);
  }
  brush.axis(start);
  brush.playhead();
}

class Brush {
  #context;
  #view;
  #style;
  #left;
  /** @type {Map<string, string>} */
  #colors = new Map();

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {View} view
   */
  constructor(context, view) {
    this.#context = context;
    this.#view = view;
    this.#style = getComputedStyle(context.canvas);
    this.#left = gutter(view.width);
    context.font = `12px ${this.#style.fontFamily}`;
    context.textBaseline = "middle";
  }

  /**
   * @param {Lane} lane
   * @param {number} top
   */
  lane(lane, top) {
    const { agent, height, tracks } = lane;
    const context = this.#context;
    const middle = top + LANE_PIXELS / 2 + 1;
    if (agent === this.#view.selected) {
      this.#ink("selected").fillRect(0, top, this.#view.width, height);
    }
    const indent = 12 + Math.min(agent.depth, 8) * 14;
    if (agent.status) this.#ink(agent.status).fillText(MARKS[agent.status], indent, middle);
    const name = this.#left < WIDE_GUTTER_PIXELS ? lane.shortName : nameAndTask(agent);
    this.#label(name, "text", indent + 16, this.#left - 8, middle);

    const [start, end] = [this.#x(agent.start), this.#x(agent.end)];
    context.globalAlpha = 0.25;
    this.#ink(agent.status ?? "idle").fillRect(start, top + 3, end - start, height - 6);
    context.globalAlpha = 1;
    const pixels = trackPixels(lane);
    tracks.forEach((calls, index) => {
      this.#track(calls, top + 5 + index * pixels, pixels - 2);
    });
  }

  /**
   * @param {Call[]} calls
   * @param {number} top
   * @param {number} height
   */
  #track(calls, top, height) {
    let [drawnFrom, drawnFailed] = [-1, false];
    const { from, span } = this.#view;
    for (const step of calls) {
      if (step.at > from + span || (step.end ?? step.at) < from) continue;
      const left = this.#x(step.at);
      const width = Math.max(2, this.#x(step.end ?? step.at) - left - 1);
      if (left === drawnFrom && width === 2 && (drawnFailed || !step.failed)) continue;
      [drawnFrom, drawnFailed] = [left, step.failed];
      this.#ink(step.failed ? "failed" : "call").fillRect(left, top, width, height);
      if (width > 36 && height >= 12) {
        const label = `${step.failed ? "✗ " : ""}${step.name} ${step.summary}`;
        this.#label(label, "page", left + 4, left + width - 2, top + height / 2 + 1);
      }
    }
  }

  /** @param {number} origin */
  axis(origin) {
    const { from, span, width, height } = this.#view;
    const least = (span / plotWidth(width) / 1e6) * TICK_PIXELS;
    const seconds = TICK_SECONDS.find((tick) => tick >= least) ?? 86400 * Math.ceil(least / 86400);
    const [step, decimals] = [seconds * 1e6, Math.max(0, Math.ceil(-Math.log10(seconds)))];
    this.#ink("panel").fillRect(0, 0, width, AXIS_PIXELS);
    for (
      let at = Math.ceil((from - origin) / step) * step;
      at <= from - origin + span;
      at += step
    ) {
      const x = this.#x(origin + at);
      this.#ink("grid").fillRect(x, 0, 1, height);
      const label = clock(at, decimals);
      const fits = x + 5 + this.#context.measureText(label).width < width;
      if (fits) this.#ink("faint").fillText(label, x + 5, AXIS_PIXELS / 2);
    }
  }

  /** What has not happened yet is veiled. */
  playhead() {
    const { time, from, span, width, height } = this.#view;
    const x = this.#x(time);
    this.#context.globalAlpha = 0.5;
    this.#ink("page").fillRect(x, AXIS_PIXELS, width - x, height);
    this.#context.globalAlpha = 1;
    if (time >= from && time <= from + span) this.#ink("text").fillRect(x - 1, 0, 2, height);
  }

  /** @param {number} time */
  #x(time) {
    const { from, span, width } = this.#view;
    const x = Math.round(this.#left + ((time - from) / span) * plotWidth(width));
    return Math.min(width, Math.max(this.#left, x));
  }

  /** @param {string} name One of the colours in the style sheet. */
  #ink(name) {
    const color = this.#colors.get(name) ?? this.#style.getPropertyValue(`--${name}`);
    this.#colors.set(name, color);
    this.#context.fillStyle = color;
    return this.#context;
  }

  /**
   * @param {string} text
   * @param {string} color
   * @param {number} left
   * @param {number} right
   * @param {number} middle
   */
  #label(text, color, left, right, middle) {
    const context = this.#ink(color);
    context.save();
    context.beginPath();
    context.rect(left, middle - LANE_PIXELS / 2, right - left, LANE_PIXELS);
    context.clip();
    context.fillText(text, left, middle);
    context.restore();
  }
}
