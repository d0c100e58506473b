// A run's steps as boxes, each to the right of those that it waits for.

import { h } from "./dom.js";
import { costOf, took } from "./format.js";
import { shownStatus, toneOf } from "./parts.js";

const [leastWidth, height, gap, down, margin] = [176, 56, 56, 76, 24];

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = "600 14px system-ui, sans-serif"; // as .node .name has it

/** A box is as wide as the longest name in its column, since names may differ in any part. @param {Box[]} column */
const widthOf = (column) => Math.max(leastWidth, ...column.map((box) => Math.ceil(ruler.measureText(box.step.step).width) + 28));

/** @typedef {{step: Step, task?: Task, after: Box[], column: number, x: number, y: number, width: number}} Box */

/** @param {Step[]} steps @param {Task[]} tasks @returns {Box[]} */
function layOut(steps, tasks) {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  /** @type {Box[]} */
  const boxes = steps.map((step) => ({ step, task: byId.get(step.taskId), after: [], column: -1, x: 0, y: 0, width: 0 }));
  for (const box of boxes) {
    // A step with forEach waits for its items, which took over what it waited for.
    const items = boxes.filter((other) => other.step.step.startsWith(`${box.step.step}[`));
    box.after = items.length > 0 ? items : boxes.filter((other) => box.task?.dependencies.includes(other.step.taskId));
  }
  /** @param {Box} box @returns {number} */
  const columnOf = (box) => (box.column >= 0 ? box.column : (box.column = Math.max(-1, ...box.after.map(columnOf)) + 1));
  /** @type {Box[][]} */
  const columns = [];
  for (const box of boxes) (columns[columnOf(box)] ??= []).push(box);

  const tallest = Math.max(...columns.map((column) => column.length));
  const pull = (/** @type {Box} */ box) => box.after.reduce((sum, other) => sum + other.y / box.after.length, 0);
  let x = 4;
  for (const column of columns) {
    const width = widthOf(column);
    const top = Math.min((tallest - column.length) >> 1, 3); // centred, but never out of sight
    column.sort((a, b) => pull(a) - pull(b)).forEach((box, row) => Object.assign(box, { x, y: margin + (top + row) * down, width }));
    x += width + gap;
  }
  return boxes;
}

/** @param {Box} from @param {Box} to */
function arrow(from, to) {
  const [x1, y1, x2, y2] = [from.x + from.width, from.y + height / 2, to.x - 2, to.y + height / 2];
  const bend = gap / 2;
  const over = from.y + (height + down) / 2; // along the gap below its row, where it crosses no box
  const d = to.column - from.column === 1
    ? `M${x1} ${y1} C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}`
    : `M${x1} ${y1} C${x1 + bend} ${y1} ${x1 + bend} ${over} ${x1 + 2 * bend} ${over} H${x2 - 2 * bend} C${x2 - bend} ${over} ${x2 - bend} ${y2} ${x2} ${y2}`;
  return h("path.edge", { d, "marker-end": "url(#arrow)" });
}

/** @param {Box} box */
function node({ step, task, after, x, y, width }) {
  const status = shownStatus(task ?? step);
  const facts = [task?.verified ? "verified" : status, task && took(task), task && costOf(task)];
  const spoken = `${step.step}: ${status}${after.length > 0 ? `, after ${after.map((other) => other.step.step).join(", ")}` : ""}`;
  return h("a.node", { key: step.taskId, href: `#/tasks/${step.taskId}`, class: toneOf(status) + (status === step.status ? "" : " allowed"), "aria-label": spoken },
    h("title", {}, spoken),
    h("rect", { x, y, width, height, rx: 8 }),
    h("svg", { x: x + 12, y, width: width - 20, height }, // which cuts off what is too long
      h("text.name", { y: 24 }, step.step),
      h("text", { y: 42 }, facts.filter(Boolean).join(" · "))));
}

/** @param {Step[]} steps @param {Task[]} tasks */
export function drawGraph(steps, tasks) {
  const boxes = layOut(steps, tasks);
  const size = { width: Math.max(...boxes.map((box) => box.x + box.width)) + 4, height: Math.max(...boxes.map((box) => box.y)) + height + margin };
  return h("div.graph", {},
    h("svg", size,
      h("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 6, markerHeight: 6 }, h("path", { d: "M0 0 8 4 0 8z" })),
      h("g", {}, boxes.map((to) => to.after.map((from) => arrow(from, to)))),
      boxes.map(node)));
}
