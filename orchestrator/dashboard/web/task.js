// One task: what the daemon saw of it, and then what its agent said.

import { cancelTask, mergeTask, recheckTask, retryTask, revertTask } from "./actions.js";
import { call } from "./api.js";
import { drawChecks } from "./checks.js";
import { Diff } from "./diff.js";
import { h } from "./dom.js";
import { drawEvidence } from "./evidence.js";
import { brief, compact, cost, costOf, ended, label, parts, short, span, tokens, took, visible } from "./format.js";
import { actionButton } from "./guard.js";
import { drawHeldWork } from "./held.js";
import { badge, button, canMerge, evidence, facts, heading, meta, panel, shownStatus, taskLink, time } from "./parts.js";
import { Transcript } from "./transcript.js";

/** @param {string} taskId @returns {View} */
export function task(taskId) {
  /** @type {Task} */
  let t;
  /** @type {Agent | undefined} */
  let agent;
  /** @type {Approval | undefined} The question about its own work, if that is held. */
  let approval;
  const diff = new Diff(taskId);
  const transcript = new Transcript(taskId);

  async function loadApproval() {
    const approvalId = t.held?.taskId === t.id ? t.held.approvalId : undefined;
    if (approvalId !== approval?.id) approval = approvalId ? (await call("approvals/list", { approvalId })).approvals[0] : undefined;
  }

  return {
    title: () => label(t),
    poll: () => (t?.status === "running" ? 500 : 0), // a log has no events
    async load() {
      t = (await call("tasks/status", { taskId })).task;
      if (t.assignedAgent !== agent?.id) agent = t.assignedAgent ? (await call("agents/info", { agentId: t.assignedAgent })).agent : undefined;
      await Promise.all([transcript.load(t), diff.load(t.changes), loadApproval()]);
    },
    draw: ({ attention }) => [
      heading(label(t), actions(t, diff.base)),
      h("div.summary", {}, h("div.badges", { id: "standing" }, badge(shownStatus(t)), evidence(t)),
        meta(h("code", { title: t.id }, short(t.id)), took(t), costOf(t), agent && [h("a", { href: `#/tasks?agent=${agent.id}` }, agent.name), ` on ${agent.runtime}`])),
      t.error && h("p.notice", { class: t.allowFailure ? "quiet" : "bad" }, t.error.message),
      t.attempts.at(-1)?.warnings?.map((warning) => h("p.notice.wary", {}, warning)),
      !approval && waiting(t, attention),
      h("div.columns.wide-first", {},
        h("div.stack", {},
          approval
            ? h("section.panel.question", { key: approval.id }, h("h2", {}, "It needs you"), drawHeldWork(approval, t))
            : t.evidence && panel("Evidence", drawEvidence(t.evidence)),
          Boolean(t.verify?.length) && panel("Checks", drawChecks(t)),
          t.changes && panel("Changes", whereWorkIs(t.changes), diff.draw(t.changes)),
          t.changes?.leftOut && panel("Not on the branch", h("ul", {}, t.changes.leftOut.map(leftOutRow))),
          !t.command && t.output?.text.trim() && panel("The agent's own account", h("p.prose", {}, t.output.text)),
          panel(t.command ? "Output" : "Transcript", transcript.draw(t))),
        h("div.stack", {},
          panel(t.command ? "Command" : "Description", t.command ? h("pre", {}, t.command) : h("p.prose", {}, t.description)),
          t.attempts.length > 0 && panel("Attempts", h("ul", {}, t.attempts.map(attemptRow))),
          panel("About", about(t)))),
    ],
  };
}

/** @param {Task} t @param {Need[]} attention */
function waiting(t, attention) {
  if (t.held) return h("p.notice.wary", {}, "It waits for you to judge work that it depends on. ", taskLink(t.held.taskId, "See that work"));
  return [
    t.waitingOn ? h("p.notice.wary", {}, "Waiting: ", brief(t.waitingOn)) : t.message && h("p.notice.quiet", {}, t.message),
    attention.some((need) => need.approvalId && need.taskId === t.id) && h("p.notice.wary", {}, "It needs your yes or no. ", h("a", { href: "#/approvals" }, "See what it asks")),
  ];
}

/** @param {Changes} changes */
function whereWorkIs({ merged, landed, branch }) {
  const commit = (/** @type {string} */ id) => h("code", { title: id }, id.slice(0, 12));
  if (!landed) return meta(merged ? "Merged" : branch && h("code", {}, branch));
  return meta(["Merged into ", h("code", {}, visible(landed.branch)), " as ", commit(landed.commit)], landed.revertedBy && ["reverted by ", commit(landed.revertedBy)]);
}

/** @param {Task} t @param {string} base */
function actions(t, base) {
  const landed = t.changes?.landed;
  if (!ended(t)) return button("Cancel", () => cancelTask(t), "danger");
  if (landed) return !landed.revertedBy && !t.parentId && button("Revert", () => revertTask(t, landed));
  if (canMerge(t)) return [button("Send back", () => retryTask(t)), button("Merge", () => mergeTask(t, base), "primary")];
  return t.status !== "skipped" && t.status !== "completed" && [
    t.status === "failed" && t.error?.kind === "verify" && actionButton("Check again", () => recheckTask(t)),
    button("Retry", () => retryTask(t), "primary"),
  ];
}

/** @param {LeftOut} left */
const leftOutRow = ({ name, reason, keptAt }) =>
  h("li.row", {}, h("div.grow", {}, h("code", {}, visible(name)), h("p.muted", {}, reason, keptAt && [". Kept at ", h("code", {}, visible(keptAt))])), badge("", keptAt ? "kept" : "dropped"));

/** @param {Attempt} a */
const attemptRow = (a) =>
  h("li.row", { key: a.number },
    h("div.grow", {}, meta(`Attempt ${a.number}`, a.recheck && "checks only", span(a.startedAt, a.endedAt), parts(a.times), cost(a.usage)), h("p.muted.clamp", { title: a.error?.message }, a.error?.message)),
    badge(a.outcome ?? "running"));

/** @param {Task} t */
function about(t) {
  return facts([
    ["Created", [time(t.createdAt), ` by ${t.createdBy}`]],
    ["Ended", time(t.completedAt)],
    ["Tokens", tokens(t.usage) > 0 && compact(tokens(t.usage))],
    ["Run", t.runId && h("a", { href: `#/runs/${t.runId}` }, short(t.runId))],
    ["Pull request", t.pullRequest?.url?.match(/^https?:/) && h("a", { href: t.pullRequest.url, rel: "noreferrer" }, `#${t.pullRequest.number}, ${t.pullRequest.state}`)],
    ["Reverts", t.reverts && taskLink(t.reverts)],
    ["Parent", t.parentId && taskLink(t.parentId)],
    ["After", t.dependencies.length > 0 && [t.dependencies.slice(0, 20).map((id) => [taskLink(id), " "]), t.dependencies.length > 20 && "…"]],
  ]);
}
