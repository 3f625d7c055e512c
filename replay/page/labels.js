// What an agent is called, and texts that are cut to their line.

/** @import { Agent } from "replay/types" */
import { element } from "replay/dom";

/**
 * Numbers the agents that have the same name and task, so that no two rows read alike.
 * @param {Agent[]} agents
 */
export function numberTwins(agents) {
  for (const twins of Map.groupBy(agents, ({ name, task }) => `${name}\n${task}`).values()) {
    if (twins.length === 1) continue;
    for (const [index, twin] of twins.entries()) twin.name += ` #${index + 1}`;
  }
}

/** @param {Agent} agent */
export const nameAndTask = ({ name, task }) => (task ? `${name}: ${task}` : name);

/**
 * An agent's name, followed by its task.
 * @param {Agent} agent
 */
export function title(agent) {
  const task = agent.task ? [" ", element("span", "task", agent.task)] : [];
  return element("span", "title", element("span", "name", agent.name), ...task);
}

/**
 * A text that is cut at its end. A path is cut at its start, so that the file's name stays.
 * @param {"code" | "span"} tag
 * @param {string} text
 */
export function detail(tag, text, isPath = /^\S*[/\\]\S*$/.test(text)) {
  const made = element(
    tag,
    isPath ? "doing path" : "doing",
    ...(text ? [element("bdi", "", text)] : []),
  );
  made.title = text;
  return made;
}
