// Every task, by status. A column holds one page of its tasks, so the board costs the same however many there are.

import { newTask } from "./actions.js";
import { h } from "./dom.js";
import { brief, label } from "./format.js";
import { Pager, button, empty, evidence, heading, taskFacts, toneOf } from "./parts.js";

/** @returns {View} */
export function board() {
  const columns = [["queued", "pending"], ["running"], ["completed"], ["failed", "cancelled", "skipped"]].map((statuses) =>
    statuses.map((status) => ({ status, pager: new Pager(statuses.length > 1 ? 10 : 20), tasks: /** @type {Task[]} */ ([]) })));
  return {
    title: () => "Tasks",
    async load() {
      await Promise.all(columns.flat().map(async (group) => {
        group.tasks = (await group.pager.load("tasks/list", { status: group.status })).tasks;
      }));
    },
    draw: () => [
      heading("Tasks"),
      columns.flat().every((group) => group.pager.total === 0)
        ? h("div.panel", {}, empty("There is no task yet", "Tasks from the command line, from workflows and from your editor all show here.",
          button("Give an agent a task", () => newTask(), "primary")))
        : h("div.board", {}, columns.map((groups) =>
          h("div.stack", {}, groups.filter((group, i) => i === 0 || group.pager.total > 0).map(({ status, pager, tasks }) =>
            h("section.lane", { key: status, id: status },
              h("h2", {}, h("span.dot", { class: toneOf(status) }), status, h("span.total", {}, pager.total)),
              h("ul", {}, tasks.map(card)),
              pager.draw()))))),
    ],
  };
}

/** @param {Task} task */
const card = (task) =>
  h("li", { key: task.id },
    h("a.card", { href: `#/tasks/${task.id}` },
      h("strong.clamp", {}, label(task)),
      h("p.muted.clamp", {}, task.status === "queued" && task.waitingOn?.startsWith("it starts as soon") ? "" : brief(task.waitingOn ?? task.error?.message ?? task.message)),
      task.status === "running" && task.progress > 0 && h("progress", { value: task.progress, "aria-label": "Progress" }),
      h("div.badges", {}, evidence(task)),
      taskFacts(task)));
