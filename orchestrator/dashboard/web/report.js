// The first view: what needs a person, what came of each task of a period, and what runs now.

import { newTask } from "./actions.js";
import { parameter } from "./address.js";
import { call } from "./api.js";
import { pasteChecklist } from "./checklist.js";
import { h, redraw } from "./dom.js";
import { cost, count, dollars } from "./format.js";
import { holdBadge } from "./holds.js";
import { canTell, tellTask } from "./messages.js";
import { drawNeeds } from "./needs.js";
import { drawTotals, outcomeRow } from "./outcomes.js";
import { badge, button, empty, heading, meta, panel, taskRow, time } from "./parts.js";
import { describePeriod, drawPeriodChoice, periodStart } from "./period.js";
import { drawSpending } from "./spending.js";

/** A report reads every task of its period. So events ask for the next only after minGap milliseconds, or gapFactor times as long as the last took. */
const [minGap, gapFactor] = [1000, 10];

/** How many of the newest items are shown until a person asks for all. */
const firstItems = 50;

/** @returns {View} */
export function report() {
  /** @type {WorkReport} */
  let work;
  /** @type {Task[][]} */
  let [running, queued, pending] = [[], [], []];
  /** @type {Day[]} */
  let days = [];
  /** @type {Run[]} */
  let runs = [];
  /** @type {Hold[]} */
  let holds = [];
  /** The period that work is of, when it may be loaded again, and whether a load was left out since. */
  let last = { period: "", nextAt: 0, behind: false };
  let showAll = false;

  /** @param {Status} status */
  async function loadWork(status) {
    const [period, began] = [parameter("since"), Date.now()];
    const dealtWith = work && !hasAllNeeds(status) && status.attentionTotal < work.needsYouTotal; // and the report's list is the one that is shown
    last.behind = period === last.period && began < last.nextAt && !dealtWith;
    if (last.behind) return;
    work = await call("system/report", { since: periodStart() });
    last = { period, nextAt: Date.now() + Math.max(minGap, gapFactor * (Date.now() - began)), behind: false };
  }

  function drawWork() {
    const items = showAll ? work.items : work.items.slice(-firstItems);
    const [hidden, unlisted] = [work.items.length - items.length, work.totals.tasks - work.items.length];
    return h("section.panel", { id: "outcomes" },
      h("div.period", {}, h("h2.grow", {}, describePeriod(work)), drawPeriodChoice(work)),
      hidden > 0 ? h("div.pager", {}, button(`Show ${count(hidden, "earlier task")}`, () => ((showAll = true), redraw())))
        : unlisted > 0 && h("p.muted", {}, `The totals also have ${count(unlisted, "earlier task")}.`),
      h("ul", {}, items.map(outcomeRow)),
      work.totals.tasks > 0 && drawTotals(work.totals));
  }

  return {
    title: () => "Report",
    poll: () => (last.behind ? Math.max(1, last.nextAt - Date.now()) : 0),
    async load(status) {
      const lists = ["running", "queued", "pending"].map(async (name) => (await call("tasks/list", { status: name, limit: 6 })).tasks);
      [, { days }, { runs }, { holds }, running, queued, pending] =
        await Promise.all([loadWork(status), call("system/spending"), call("workflow/status", { limit: 3 }), call("system/holds"), ...lists]);
    },
    draw(status) {
      const top = heading("Report", button("Paste a checklist", pasteChecklist));
      if (Object.values(status.tasks).every((n) => n === 0) && status.attentionTotal === 0) {
        return [top, h("div.panel", {}, empty("Nothing has run yet",
          "Give an agent a task, and a command that proves it done. The daemon runs that check itself, and what needs you shows up here.",
          [button("Give an agent a task", () => newTask(), "primary"), h("code.command", {}, 'claude-flow run "fix the failing test" --verify "make test"')]))];
      }
      const waiting = status.tasks.queued + status.tasks.pending;
      const inHand = [...running, ...queued, ...pending].slice(0, 6);
      const rest = status.tasks.running + waiting - inHand.length;
      return [
        top,
        h("div.columns.wide-first", {},
          h("div.stack", {},
            panel("Needs you", hasAllNeeds(status) ? drawNeeds(status.attention, status.attentionTotal, work.items) : drawNeeds(work.needsYou, work.needsYouTotal, work.items)),
            drawWork()),
          h("div.stack", {},
            h("dl.tiles", {},
              tile("Needs you", status.attentionTotal, status.attentionTotal ? "wary" : ""),
              tile("Running", status.tasks.running),
              tile("Waiting", waiting),
              tile("Spent today", cost(status.today).replace("cost ", "") || dollars(0))),
            panel("In progress",
              inHand.length ? h("ul", { id: "in-progress" }, inHand.map((task) => taskRow(task, canTell(task) && button("Tell", () => tellTask(task))))) : h("p.muted", {}, "Nothing is running or waiting."),
              rest > 0 && h("a.more", { href: "#/tasks" }, `${rest.toLocaleString()} more on the board`)),
            panel("Spending", drawSpending(days, status.usage)),
            runs.length > 0 && panel("Latest runs", h("ul", {}, runs.map((run) => runRow(run, holds)))))),
      ];
    },
  };
}

/** The status is newer than the report, and has only the first few. @param {Status} status */
const hasAllNeeds = ({ attention, attentionTotal }) => attention.length === attentionTotal;

/** @param {string} name @param {Content} value @param {string} [tone] */
const tile = (name, value, tone) => h("div.tile", { key: name, class: tone }, h("dt", {}, name), h("dd", {}, value));

/** @param {Run} run @param {Hold[]} holds */
const runRow = (run, holds) =>
  h("li.row", { key: run.id }, h("div.grow", {}, h("a", { href: `#/runs/${run.id}` }, run.name), meta(time(run.createdAt), cost(run.usage))),
    holdBadge(holds.filter((hold) => hold.runId === run.id), badge(run.status)));
