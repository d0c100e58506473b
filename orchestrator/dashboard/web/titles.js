// The titles of tasks that a view knows only by id. Each is asked for once, when it is first drawn.

import { Refusal, call } from "./api.js";
import { redraw } from "./dom.js";
import { label, short, visible } from "./format.js";

/** @type {Map<string, string>} */
const titles = new Map();

/** How many milliseconds pass before a title is asked for again, if the daemon could not be reached. */
const retryAfter = 5000;

/** A task's title, or the end of its id until that has come. @param {string} taskId */
export function titleOf(taskId) {
  if (!titles.has(taskId)) {
    titles.set(taskId, short(taskId));
    call("tasks/status", { taskId }).then(
      ({ task }) => (titles.set(taskId, visible(label(task))), redraw()),
      (error) => error instanceof Refusal || setTimeout(() => titles.delete(taskId), retryAfter));
  }
  return titles.get(taskId) ?? "";
}

/** Words a sentence of the daemon's for the page. A task's id becomes its title, unless it is part of a command or follows a title. @param {string} [sentence] */
export const brief = (sentence) =>
  sentence?.replace(/: claude-flow approvals allow \w+$/, ", under Approvals").replace(/ \(to answer: claude-flow tasks answer \w+ TEXT\)$/, "")
    .replace(/(?<!\/)\b[a-z]+_[0-9A-Z]{26}\b/g, (id, at, all) =>
      !id.startsWith("task_") || /(claude-flow tasks [a-z-]+ |" \()$/.test(all.slice(0, at)) || titleOf(id) === short(id) ? short(id) : `“${titleOf(id)}”`);
