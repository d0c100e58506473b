// The roster, and the agents that have left it.

import { newTask } from "./actions.js";
import { call } from "./api.js";
import { h, refresh } from "./dom.js";
import { ago, compact, cost, dollars, tokens } from "./format.js";
import { drawHolds, holdBadge } from "./holds.js";
import { Pager, badge, button, empty, heading, panel, table } from "./parts.js";

/** The most that agents/list returns at once. */
const maxPage = 1000;

/** @returns {View} */
export function agents() {
  const pager = new Pager(50);
  /** @type {Agent[][]} */
  let [live, ended] = [[], []];
  /** @type {Hold[]} */
  let holds = [];
  let [endedWanted, endedTotal] = [20, 0];

  /** The list has the oldest first, with the live among the ended, so this reads its end. */
  async function loadEnded() {
    const { total } = await call("agents/list", { includeTerminated: true, limit: 1 });
    const limit = Math.min(maxPage, endedWanted + pager.total);
    endedTotal = total - pager.total;
    const last = endedTotal > 0 ? (await call("agents/list", { includeTerminated: true, limit, offset: Math.max(0, total - limit) })).agents : [];
    ended = last.filter((a) => a.status === "terminated").reverse();
  }

  /** @param {Agent} a */
  function standing(a) {
    const own = holds.filter((hold) => hold.agentIds.includes(a.id));
    if (a.pausedUntil) return badge(a.status, `paused, resumes ${ago(a.pausedUntil)}`);
    return holdBadge(own, hasSpentBudget(a) ? badge("budget", "out of budget") : badge(a.status));
  }

  return {
    title: () => "Agents",
    follows: ["agent", "task", "approval", "config"],
    async load() {
      [{ agents: live }, { holds }] = await Promise.all([pager.load("agents/list"), call("system/holds")]);
      await loadEnded();
    },
    draw: () => [
      heading("Agents"),
      drawHolds(holds.filter((hold) => hold.agentIds.length > 0)),
      h("div.stack", {},
        (live.length > 0 || ended.length === 0) && h("div.panel", {}, live.length === 0
          ? empty("There is no agent yet", "One is made when a task needs it. To choose its role, runtime or model yourself:", "claude-flow agents spawn reviewer --type analyst")
          : [roster(live, standing), pager.draw()]),
        ended.length > 0 && panel("Ended", roster(ended, (a) => badge(a.status)),
          ended.length < endedTotal && endedWanted + pager.total < maxPage && h("div.pager", {}, button("Show more", () => ((endedWanted += 50), refresh()))))),
    ],
  };
}

/** @param {Agent} a */
const hasSpentBudget = ({ budget = {}, usage }) => (usage?.usd ?? 0) >= (budget.usd || Infinity) || tokens(usage) >= (budget.tokens || Infinity);

/** @param {Agent} a */
function nextStep(a) {
  if (a.runId) return h("a", { href: `#/runs/${a.runId}` }, "See its run");
  if (a.status === "terminated") return null;
  return hasSpentBudget(a) ? h("span.muted", {}, "Give tasks to another agent") : button("Give a task", () => newTask(a.id));
}

/** @param {Agent[]} list @param {(agent: Agent) => Content} standing */
const roster = (list, standing) =>
  table(["Name", "Status", "Role", "Runtime", "Tokens", "Cost", "Action"], list.map((a) => [
    a.id, h("a.agent", { href: `#/tasks?agent=${a.id}`, title: "Its tasks" }, a.name), standing(a), a.type, [a.runtime, a.model].filter(Boolean).join(", "),
    (tokens(a.usage) > 0 || Boolean(a.budget?.tokens)) && [compact(tokens(a.usage)), a.budget?.tokens ? h("span.muted", {}, ` (budget ${compact(a.budget.tokens)})`) : ""],
    [cost(a.usage), a.budget?.usd ? h("span.muted", {}, ` (budget ${dollars(a.budget.usd)})`) : ""],
    nextStep(a),
  ]));
