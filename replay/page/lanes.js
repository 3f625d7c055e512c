// Calls that run at the same time share their agent's lane, each on a track of its own.

/** @import { Agent, Call } from "replay/types" */

export const LANE_PIXELS = 24;
const TRACK_PIXELS = 12;
/** More calls at once than this are drawn over each other. */
const MOST_TRACKS = 16;

/**
 * @typedef {object} Lane
 * @property {Agent} agent
 * @property {string} shortName Its name, or its task if others have that name too.
 * @property {number} top
 * @property {number} height
 * @property {Call[][]} tracks
 */

/** @param {Agent[]} agents */
export function layOut(agents) {
  const byName = Map.groupBy(agents, (agent) => agent.name);
  let top = 0;
  return agents.map((agent) => {
    const tracks = tracksOf(agent);
    const height = Math.max(LANE_PIXELS, tracks.length * TRACK_PIXELS + 8);
    top += height;
    const hasOwnName = byName.get(agent.name)?.length === 1;
    const shortName = hasOwnName ? agent.name : (agent.task ?? agent.name);
    return { agent, shortName, top: top - height, height, tracks };
  });
}

/** @param {Agent} agent */
function tracksOf(agent) {
  /** @type {Call[][]} */
  const tracks = [];
  for (const call of agent.steps) {
    if (call.kind !== "call") continue;
    const free = tracks.find((track) => (track.at(-1)?.end ?? 0) <= call.at);
    if (free || tracks.length === MOST_TRACKS) (free ?? tracks.at(-1))?.push(call);
    else tracks.push([call]);
  }
  return tracks;
}

/**
 * The index of the lane that holds this height, or their number if it is below them all.
 * @param {Lane[]} lanes
 * @param {number} y
 */
export function laneAt(lanes, y) {
  let [low, high] = [0, lanes.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const lane = lanes[middle];
    if (lane && lane.top + lane.height <= y) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {Lane} lane */
export const trackPixels = (lane) => (lane.height - 8) / Math.max(1, lane.tracks.length);
