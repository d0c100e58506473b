// The runs of workflows, and one run with its steps.

import { cancelRun, retryRun } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { cost, count, ended, short, span } from "./format.js";
import { drawGraph } from "./graph.js";
import { drawHolds, holdBadge } from "./holds.js";
import { Pager, badge, button, empty, heading, meta, panel, shownStatus, table, taskLink, time } from "./parts.js";
import { drawWorkflows, startFromFile } from "./workflows.js";

/** How many milliseconds the list of saved workflows is good for. To make it, the daemon checks each file. */
const savedLifetime = 10_000;

/** @returns {View} */
export function runs() {
  const pager = new Pager(25);
  /** @type {Run[]} */
  let list = [];
  /** @type {Hold[]} */
  let holds = [];
  let saved = { at: 0, workflows: /** @type {Workflow[]} */ ([]) };
  return {
    title: () => "Runs",
    follows: ["workflow", "task", "approval"],
    async load() {
      [{ runs: list }, { holds }] = await Promise.all([pager.load("workflow/status"), call("system/holds")]);
      if (Date.now() - saved.at > savedLifetime) saved = { ...await call("workflow/list", { limit: 100 }), at: Date.now() };
    },
    draw: () => [
      heading("Runs", button("Start from a file", startFromFile)),
      h("div.stack", {}, h("div.panel", {}, list.length === 0
        ? empty("No workflow has run yet", "A workflow is a file of steps that depend on each other. Each run is drawn here as it goes.", "claude-flow run example")
        : [table(["Workflow", "Status", "Progress", "Time", "Cost", "Started"], list.map((r) => [
          r.id, h("a", { href: `#/runs/${r.id}` }, r.name), holdBadge(holds.filter((hold) => hold.runId === r.id), badge(r.status)),
          h("progress", { value: r.progress, "aria-label": "Steps ended" }),
          span(r.createdAt, r.completedAt), cost(r.usage), time(r.createdAt),
        ])), pager.draw()]), drawWorkflows(saved.workflows)),
    ],
  };
}

/** More steps than this make no picture that could be read. */
const drawable = 300;

/** @param {string} runId @returns {View} */
export function run(runId) {
  /** @type {Run} */
  let r;
  /** @type {Task[]} */
  let tasks = [];
  /** @type {Hold[]} */
  let holds = [];
  return {
    title: () => r.name,
    follows: ["workflow", "task", "approval"],
    async load() {
      const { run: now } = await call("workflow/status", { runId });
      holds = (await call("system/holds")).holds.filter((hold) => hold.runId === now.id);
      [r, tasks] = [now, (now.tasks?.length ?? 0) <= drawable ? (await call("tasks/list", { runId, limit: 1000 })).tasks : []];
    },
    draw() {
      const steps = r.tasks ?? [];
      const notable = steps.filter((step) => step.status === "running" || step.status === "failed").slice(0, 50);
      const byId = new Map(tasks.map((t) => [t.id, t]));
      return [
        heading(r.name, !ended(r) ? button("Cancel", () => cancelRun(r), "danger")
          : r.status !== "completed" && button("Retry", () => retryRun(r), "primary")),
        h("div.summary", {}, holdBadge(holds, badge(r.status)),
          meta(h("code", { title: r.id }, short(r.id)), `${steps.filter(ended).length} of ${count(steps.length, "step")} ended`, span(r.createdAt, r.completedAt), cost(r.usage))),
        r.error && h("p.notice.bad", {}, r.error),
        drawHolds(holds, r),
        h("div.stack", {},
          panel("Steps", steps.length <= drawable ? drawGraph(steps, tasks)
            : h("p.muted", {}, "There are too many to draw. To list them: ", h("code", {}, `claude-flow workflow status ${short(r.id)}`))),
          notable.length > 0 && panel("Running or failed", h("ul", {}, notable.map((step) => stepRow(step, byId.get(step.taskId)))))),
      ];
    },
  };
}

/** @param {Step} step @param {Task} [task] */
const stepRow = (step, task) =>
  h("li.row", { key: step.taskId },
    h("div.grow", {}, taskLink(step.taskId, step.step), h("p.muted.clamp", {}, task?.error?.message ?? task?.message)),
    badge(shownStatus(task ?? step)));
