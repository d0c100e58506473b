// Every task by status, or those that a search finds. A column holds one page of its tasks, so the board costs the same however many there are.

import { newTask } from "./actions.js";
import { call } from "./api.js";
import { pasteChecklist } from "./checklist.js";
import { h } from "./dom.js";
import { drawFilters, taskFilter } from "./filters.js";
import { label } from "./format.js";
import { Pager, badge, button, empty, evidence, heading, shownStatus, taskFacts, taskRow, toneOf } from "./parts.js";
import { brief } from "./titles.js";

/** @returns {View} */
export function board() {
  const columns = [["queued", "pending"], ["running"], ["completed"], ["failed", "cancelled", "skipped"]].map((statuses) =>
    statuses.map((status) => ({ status, pager: new Pager(statuses.length > 1 ? 10 : 20, status), tasks: /** @type {Task[]} */ ([]) })));
  const results = new Pager(25);
  /** @type {Task[] | undefined} */
  let found;
  /** @type {Agent | undefined} */
  let agent;
  return {
    title: () => "Tasks",
    async load() {
      const filter = taskFilter();
      if (filter) {
        if (filter.agentId) agent ??= (await call("agents/info", { agentId: filter.agentId })).agent;
        found = (await results.load("tasks/list", filter)).tasks;
        return;
      }
      await Promise.all(columns.flat().map(async (group) => {
        group.tasks = (await group.pager.load("tasks/list", { status: group.status })).tasks;
      }));
      found = undefined;
    },
    draw: () => [
      heading("Tasks", button("Paste a checklist", pasteChecklist)),
      drawFilters(() => results.turnTo(0), agent?.name),
      found ? drawFound(found, results) : columns.flat().every((group) => group.pager.total === 0)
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

/** @param {Task[]} found @param {Pager} pager */
const drawFound = (found, pager) =>
  h("div.panel", { id: "found" }, found.length === 0
    ? empty("No task fits", "Try fewer words, another outcome or other days.")
    : [h("ul", {}, found.map((task) => taskRow(task))), pager.draw()]);

/** @param {Task} task */
const card = (task) =>
  h("li", { key: task.id },
    h("a.card", { href: `#/tasks/${task.id}` },
      h("strong.clamp", {}, label(task)),
      h("p.muted.clamp", {}, task.status === "queued" && task.waitingOn?.startsWith("it starts as soon") ? "" : brief(task.waitingOn ?? task.error?.message ?? task.message)),
      task.status === "running" && task.progress > 0 && h("progress", { value: task.progress, "aria-label": "Progress" }),
      h("div.badges", {}, shownStatus(task) !== task.status && badge(shownStatus(task)), evidence(task)),
      taskFacts(task)));
