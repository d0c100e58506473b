// What needs a person, each with what can be done about it.

import { dismissTask, retryTask } from "./actions.js";
import { h } from "./dom.js";
import { count, visible } from "./format.js";
import { actionButton } from "./guard.js";
import { drawQuestion } from "./messages.js";
import { badge, button, taskLink } from "./parts.js";
import { brief, titleOf } from "./titles.js";

/** @param {Need[]} needs @param {number} total @param {ReportItem[]} items Those of the report, which tell held work from other approvals. */
export function drawNeeds(needs, total, items) {
  const warnings = items.flatMap((item) => item.warnings ?? []).length;
  if (total === 0) return h("p.muted", {}, warnings ? `No task waits for you, but see ${count(warnings, "warning")} below.` : "Nothing needs you.");
  const held = new Set(items.filter((item) => item.outcome === "held").map((item) => item.taskId));
  return [
    h("ul", { id: "needs" }, needs.map((need) => needRow(need.kind === "approval" && held.has(need.taskId ?? "") ? { ...need, kind: "held" } : need))),
    total > needs.length && h("p.muted.more", {}, `${total - needs.length} more follow once these are dealt with.`),
  ];
}

/** @param {Need} need @returns {import("./actions.js").Target} */
const taskOf = ({ taskId = "", name, revision, kind, reason }) => ({ id: taskId, title: name, revision, error: { kind, message: reason } });

/** @param {Need} need */
function needRow(need) {
  const { kind, name, reason, taskId, approvalId, options } = need;
  const forTask = kind === "approval" && taskId && titleOf(taskId) !== visible(name); // the name is then that of a tool
  return h("li.row", { key: approvalId ?? `${kind} ${taskId ?? name}` },
    h("div.grow", {},
      h("p", {}, badge(kind), " ", taskId && !forTask ? taskLink(taskId, visible(name)) : h("strong", {}, visible(name)), forTask && [" for ", taskLink(taskId)]),
      kind === "question" ? drawQuestion(taskOf(need), { text: reason, options })
        : kind === "gaveUp" ? h("p.muted.prose", {}, visible(reason)) : h("p.muted.clamp", { title: reason }, brief(reason))),
    h("div.actions", {}, remedies(need)));
}

/** A yes and a merge are offered only where what they cover is shown. @param {Need} need */
function remedies(need) {
  const task = taskOf(need);
  const open = (/** @type {string} */ words) => h("a.button", { href: `#/tasks/${task.id}` }, words);
  const dismiss = actionButton("Dismiss", () => dismissTask(task));
  switch (need.kind) {
    case "approval": return h("a.button", { href: "#/approvals" }, "Answer");
    case "held": return open("Review");
    case "unmerged": return [open("Review"), dismiss];
    case "blocked":
    case "pullRequest": return open("Open");
    case "failed": return [button("Retry", () => retryTask(task)), dismiss];
    case "gaveUp": return [button("Retry with feedback", () => retryTask(task)), dismiss];
    default: return null;
  }
}
