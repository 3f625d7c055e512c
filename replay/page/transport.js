// The moment on show: the scrubber, play, and stepping.

/** @import { Recording } from "replay/types" */
import { byId } from "replay/dom";
import { clock } from "replay/format";

const SCRUBBER_STEPS = 1000;
/** Playing is sped up so that the whole takes no longer than this. */
const LONGEST_PLAY_MICROS = 30e6;

export class Transport {
  #scrubber = byId("scrubber", HTMLInputElement);
  #button = byId("play", HTMLButtonElement);
  #frame = 0;
  #recording;
  #changed;
  #moments;

  /**
   * @param {Recording} recording
   * @param {() => void} changed
   */
  constructor(recording, changed) {
    this.#recording = recording;
    this.#changed = changed;
    this.#moments = Float64Array.from(
      recording.agents.flatMap(({ start, end, steps }) => [start, end, ...steps.map((s) => s.at)]),
    ).toSorted();
    this.time = recording.end;
    this.#scrubber.max = String(SCRUBBER_STEPS);
    this.#scrubber.addEventListener("input", () => {
      this.seek(recording.start + (this.#scrubber.valueAsNumber / SCRUBBER_STEPS) * this.#length);
    });
    this.seek(recording.end);
  }

  get #length() {
    return Math.max(1, this.#recording.end - this.#recording.start);
  }

  /** @param {number} time */
  seek(time) {
    const { start, end } = this.#recording;
    this.time = Math.round(Math.min(end, Math.max(start, time)));
    const label = clock(this.time - start, 1);
    this.#scrubber.valueAsNumber = ((this.time - start) / this.#length) * SCRUBBER_STEPS;
    this.#scrubber.ariaValueText = label;
    byId("clock", HTMLElement).textContent = `${label} / ${clock(end - start, 1)}`;
    this.#changed();
  }

  /**
   * Goes to the next or the previous moment at which something happened.
   * @param {1 | -1} direction
   */
  step(direction) {
    const next =
      direction > 0
        ? this.#moments.find((moment) => moment > this.time)
        : this.#moments.findLast((moment) => moment < this.time);
    this.seek(next ?? this.time);
  }

  toggle() {
    if (this.#frame) return this.#pause();
    if (this.time >= this.#recording.end) this.seek(this.#recording.start);
    const speed = Math.max(1, this.#length / LONGEST_PLAY_MICROS);
    let last = performance.now();
    const advance = () => {
      const now = performance.now();
      this.seek(this.time + (now - last) * 1000 * speed);
      last = now;
      this.#frame = requestAnimationFrame(advance);
      if (this.time >= this.#recording.end) this.#pause();
    };
    this.#button.textContent = "Pause";
    advance();
  }

  #pause() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    this.#button.textContent = "Play";
  }
}
