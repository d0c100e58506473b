// Why a run or an agent cannot go on, and what a person can do about it.

import { assignTask, retryRun } from "./actions.js";
import { h } from "./dom.js";
import { visible } from "./format.js";
import { badge, button, taskLink } from "./parts.js";
import { brief } from "./titles.js";

/** @type {Record<string, string>} */
const words = { approval: "needs your answer", budget: "out of budget" };

/** The status of a run or an agent, or what holds it up. @param {Hold[]} holds @param {Shape} otherwise */
export const holdBadge = ([first], otherwise) => (first ? badge("pending", words[first.kind] ?? "cannot go on") : otherwise);

/** @param {Hold} hold @param {Run} [run] */
function remedy(hold, run) {
  if (hold.kind === "approval") return h("a.button", { href: "#/approvals" }, "Answer");
  const id = hold.runId;
  if (id && hold.reason.includes("workflow retry")) return button("Raise the budget", () => retryRun(run ?? { id, name: hold.name }, true));
  return hold.reason.includes("tasks/assign") && button("Give it to another agent", () => assignTask(hold));
}

/** @param {Hold[]} holds @param {Run} [run] */
export const drawHolds = (holds, run) =>
  holds.slice(0, 5).map((hold) =>
    h("div.notice.wary.hold", { key: `${hold.taskId} ${hold.kind}` },
      h("p.grow", {}, taskLink(hold.taskId, visible(hold.name)), ": ", brief(hold.reason)),
      remedy(hold, run)));
