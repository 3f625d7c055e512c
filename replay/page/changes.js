// An edit as a diff, and an agent's changed files.

/** @import { Agent, FileChange } from "replay/types" */
import { element } from "replay/dom";
import { detail } from "replay/labels";

/** @type {Record<string, string>} */
const LINE_CLASSES = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** @param {FileChange} file */
export function heading(file) {
  return [
    detail("code", file.from ? `${file.from} → ${file.path}` : file.path, true),
    element("span", "label", file.kind),
    element("span", "figure", `+${file.added ?? "?"} −${file.removed ?? "?"}`),
  ];
}

/** @param {FileChange} file */
export function diff({ diff }) {
  if (diff === null) return element("div", "label", "No diff is on record for this file");
  if (diff === "") return element("div", "label", "No line was changed");
  const lines = diff.match(/.*\n/g) ?? [];
  const line = (/** @type {string} */ text) =>
    element("span", LINE_CLASSES[text.charAt(0)] ?? "", text);
  return element("pre", "diff", ...lines.map(line));
}

/** @param {Agent} agent */
export function filesSummary({ files }) {
  const total = (/** @type {"added" | "removed"} */ side) =>
    files.some((file) => file[side] === null)
      ? "?"
      : files.reduce((sum, file) => sum + (file[side] ?? 0), 0);
  return [
    element("span", "name", `Changed ${files.length} file${files.length === 1 ? "" : "s"}`),
    element("span", "doing", files.map((file) => file.path.split("/").at(-1)).join(", ")),
    element("span", "figure", `+${total("added")} −${total("removed")}`),
  ];
}
