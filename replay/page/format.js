/** @import { Status } from "replay/types" */

/** @type {Record<Status, string>} */
export const MARKS = {
  running: "●",
  waiting: "?",
  idle: "○",
  done: "✓",
  failed: "✗",
  cancelled: "⊘",
  lost: "!",
};

/** @param {number} number */
const twoDigits = (number) => String(Math.floor(number)).padStart(2, "0");

/** @param {number} micros */
export function duration(micros) {
  const seconds = micros / 1e6;
  if (seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 60) return `${seconds.toFixed(1)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${twoDigits(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h ${twoDigits((seconds / 60) % 60)}m`;
}

/**
 * A time since the start, as `1:05.2` or `2:01:05`.
 * @param {number} micros
 * @param {number} decimals
 */
export function clock(micros, decimals) {
  const seconds = Math.floor(micros / 1e6);
  const minutes = Math.floor(seconds / 60);
  const lead = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${twoDigits(minutes % 60)}`;
  const fraction = String(Math.round(micros) % 1e6)
    .padStart(6, "0")
    .slice(0, decimals);
  return `${lead}:${twoDigits(seconds % 60)}${fraction && "."}${fraction}`;
}
