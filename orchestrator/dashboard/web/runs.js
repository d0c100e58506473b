// The runs of workflows, and one run with its steps.

import { call } from "./api.js";
import { ask, attempt } from "./dialog.js";
import { h } from "./dom.js";
import { cost, count, ended, short, span } from "./format.js";
import { drawGraph } from "./graph.js";
import { Pager, badge, button, empty, heading, meta, panel, table, taskLink, time } from "./parts.js";

/** @returns {View} */
export function runs() {
  const pager = new Pager(25);
  /** @type {Run[]} */
  let list = [];
  return {
    title: () => "Runs",
    follows: ["workflow", "task"],
    async load() {
      list = (await pager.load("workflow/status")).runs;
    },
    draw: () => [
      heading("Runs"),
      h("div.panel", {}, list.length === 0
        ? empty("No workflow has run yet", "A workflow is a file of steps that depend on each other. Each run is drawn here as it goes.", "claude-flow run example")
        : [table(["Workflow", "Status", "Progress", "Time", "Cost", "Started"], list.map((r) => [
          r.id, h("a", { href: `#/runs/${r.id}` }, r.name), badge(r.status), h("progress", { value: r.progress, "aria-label": "Steps ended" }),
          span(r.createdAt, r.completedAt), cost(r.usage), time(r.createdAt),
        ])), pager.draw()]),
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
  const cancel = () => ask({
    title: "Cancel this run?", verb: "Cancel run", danger: true,
    body: h("p", {}, "Every step that has not ended is cancelled."),
    submit: () => call("workflow/cancel", { runId }),
  });
  return {
    title: () => r.name,
    follows: ["workflow", "task"],
    async load() {
      const { run: now } = await call("workflow/status", { runId });
      [r, tasks] = [now, (now.tasks?.length ?? 0) <= drawable ? (await call("tasks/list", { runId, limit: 1000 })).tasks : []];
    },
    draw() {
      const steps = r.tasks ?? [];
      const notable = steps.filter((step) => step.status === "running" || step.status === "failed").slice(0, 50);
      const why = new Map(tasks.map((t) => [t.id, t.error?.message ?? t.message]));
      return [
        heading(r.name, !ended(r) ? button("Cancel", cancel, "danger")
          : r.status !== "completed" && button("Retry", () => attempt(() => call("workflow/retry", { runId })), "primary")),
        h("div.summary", {}, badge(r.status),
          meta(h("code", { title: r.id }, short(r.id)), `${steps.filter(ended).length} of ${count(steps.length, "step")} ended`, span(r.createdAt, r.completedAt), cost(r.usage))),
        r.error && h("p.notice.bad", {}, r.error),
        h("div.stack", {},
          panel("Steps", steps.length <= drawable ? drawGraph(steps, tasks)
            : h("p.muted", {}, "There are too many to draw. To list them: ", h("code", {}, `claude-flow workflow status ${short(r.id)}`))),
          notable.length > 0 && panel("Running or failed", h("ul", {}, notable.map((step) =>
            h("li.row", { key: step.taskId }, h("div.grow", {}, taskLink(step.taskId, step.step), h("p.muted.clamp", {}, why.get(step.taskId))), badge(step.status)))))),
      ];
    },
  };
}
