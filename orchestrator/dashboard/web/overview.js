// What needs a person, what runs, and what it has cost.

import { dismissTask, newTask, retryTask } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { compact, cost, count, dollars, tokens } from "./format.js";
import { actionButton } from "./guard.js";
import { holdBadge } from "./holds.js";
import { badge, button, empty, heading, meta, panel, taskLink, taskRow, time } from "./parts.js";

/** @returns {View} */
export function overview() {
  /** @type {Task[][]} */
  let [running, queued, pending, completed] = [[], [], [], []];
  /** @type {Day[]} */
  let days = [];
  /** @type {Run[]} */
  let runs = [];
  /** @type {Hold[]} */
  let holds = [];
  return {
    title: () => "Overview",
    async load() {
      const lists = ["running", "queued", "pending", "completed"].map(async (status) =>
        (await call("tasks/list", { status, limit: status === "completed" ? 50 : 6 })).tasks);
      [{ days }, { runs }, { holds }, running, queued, pending, completed] =
        await Promise.all([call("system/spending"), call("workflow/status", { limit: 3 }), call("system/holds"), ...lists]);
      completed = completed.filter((task) => !task.runId && !task.parentId).slice(0, 5); // a run or a parent stands for the others
    },
    draw(status) {
      if (Object.values(status.tasks).every((n) => n === 0) && status.attentionTotal === 0) {
        return [heading("Overview"), h("div.panel", {}, empty("Nothing has run yet",
          "Give an agent a task, and a command that proves it done. The daemon runs that check itself, and what needs you shows up here.",
          [button("Give an agent a task", () => newTask(), "primary"), h("code.command", {}, 'claude-flow run "fix the failing test" --verify "make test"')]))];
      }
      const waiting = status.tasks.queued + status.tasks.pending;
      const inHand = [...running, ...queued, ...pending].slice(0, 6);
      const rest = status.tasks.running + waiting - inHand.length;
      return [
        heading("Overview"),
        h("dl.tiles", {},
          tile("Needs you", status.attentionTotal, status.attentionTotal ? "wary" : ""),
          tile("Running", status.tasks.running),
          tile("Waiting", waiting),
          tile("Spent today", cost(status.today).replace("cost ", "") || dollars(0))),
        h("div.columns", {},
          h("div.stack", {},
            panel("Needs you", needs(status)),
            panel("In progress",
              inHand.length ? h("ul", {}, inHand.map(taskRow)) : h("p.muted", {}, "Nothing is running or waiting."),
              rest > 0 && h("a.more", { href: "#/tasks" }, `${rest.toLocaleString()} more on the board`))),
          h("div.stack", {},
            panel("Spending", chart(days, status.usage)),
            completed.length > 0 && panel("Completed", h("ul", {}, completed.map(taskRow))),
            runs.length > 0 && panel("Latest runs", h("ul", {}, runs.map((run) => runRow(run, holds)))))),
      ];
    },
  };
}

/** @param {string} name @param {Content} value @param {string} [tone] */
const tile = (name, value, tone) => h("div.tile", { key: name, class: tone }, h("dt", {}, name), h("dd", {}, value));

/** @param {Run} run @param {Hold[]} holds */
const runRow = (run, holds) =>
  h("li.row", { key: run.id }, h("div.grow", {}, h("a", { href: `#/runs/${run.id}` }, run.name), meta(time(run.createdAt), cost(run.usage))),
    holdBadge(holds.filter((hold) => hold.runId === run.id), badge(run.status)));

/** @param {Status} status */
function needs({ attention, attentionTotal }) {
  if (attentionTotal === 0) return h("p.muted", {}, "Nothing needs you.");
  return [
    h("ul", {}, attention.map((need) =>
      h("li.row", { key: `${need.kind} ${need.approvalId ?? need.taskId ?? need.name}` },
        h("div.grow", {},
          h("p", {}, badge(need.kind), " ", need.taskId && !need.approvalId ? taskLink(need.taskId, need.name) : h("strong", {}, need.name)),
          h("p.muted.clamp", { title: need.reason }, need.reason)),
        h("div.actions", {}, remedies(need))))),
    attentionTotal > attention.length && h("p.muted.more", {}, `${attentionTotal - attention.length} more follow once these are dealt with.`),
  ];
}

/** A yes and a merge are offered only where what they cover is shown. @param {Need} need */
function remedies({ kind, taskId = "", name, revision }) {
  const task = { id: taskId, name, description: "", revision };
  const dismiss = actionButton("Dismiss", () => dismissTask(task));
  switch (kind) {
    case "approval": return h("a.button", { href: "#/approvals" }, "Answer");
    case "unmerged": return [h("a.button", { href: `#/tasks/${taskId}` }, "Review"), dismiss];
    case "blocked":
    case "pullRequest": return h("a.button", { href: `#/tasks/${taskId}` }, "Open");
    case "failed": return [button("Retry", () => retryTask(task)), dismiss];
    default: return null;
  }
}

/** Dollars a day, or tokens if no runtime has told a cost. @param {Day[]} days @param {Usage} total */
function chart(days, total) {
  const priced = days.some((d) => d.usage.usd);
  const values = days.map((d) => (priced ? d.usage.usd ?? 0 : tokens(d.usage)));
  const most = Math.max(...values);
  const inAll = cost(total) && h("p.muted.more", {}, `In all: ${cost(total)}, ${compact(tokens(total))} tokens.`, total.unknown && " Some runtimes reported no cost.");
  if (most === 0) return [h("p.muted", {}, `No agent has reported any usage in ${count(days.length, "day")}.`), inAll];

  const words = priced ? dollars : (/** @type {number} */ n) => `${compact(n)} tokens`;
  const date = (/** @type {Day} */ d) => new Date(`${d.day}T12:00`).toLocaleDateString(undefined, { month: "short", day: "numeric" });
  const [top, floor, slot] = [20, 130, 100 / days.length];
  return [
    h("svg.chart", { height: 150, role: "img", "aria-label": days.map((d, i) => `${date(d)}: ${words(values[i])}`).join(", ") },
      h("line.guide", { x2: "100%", y1: top, y2: top }),
      h("text", { y: top - 6 }, words(most)),
      values.map((value, i) => {
        const height = Math.max(value ? 3 : 1, ((floor - top) * value) / most);
        return h("rect", { class: i === days.length - 1 ? "today" : "", x: `${(i + 0.15) * slot}%`, width: `${0.7 * slot}%`, y: floor - height, height, rx: 2 },
          h("title", {}, `${date(days[i])}: ${words(value)}`));
      }),
      h("text", { y: 147 }, date(days[0])),
      h("text", { x: "100%", y: 147, "text-anchor": "end" }, "Today")),
    inAll,
  ];
}
