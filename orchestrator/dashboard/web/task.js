// One task: what the daemon saw of it, and then what its agent said.

import { cancelTask, mergeTask, recheckTask, retryTask, revertTask } from "./actions.js";
import { call } from "./api.js";
import { drawChecks } from "./checks.js";
import { Diff } from "./diff.js";
import { h } from "./dom.js";
import { drawEvidence } from "./evidence.js";
import { compact, cost, costOf, ended, label, parts, short, span, tokens, took, visible } from "./format.js";
import { actionButton } from "./guard.js";
import { drawHeldWork } from "./held.js";
import { drawMessages, drawQuestion } from "./messages.js";
import { badge, button, canMerge, evidence, facts, heading, meta, panel, shownStatus, taskLink, time, webLink } from "./parts.js";
import { brief } from "./titles.js";
import { Transcript } from "./transcript.js";
import { Tries } from "./tries.js";

/** @param {string} taskId @returns {View} */
export function task(taskId) {
  /** @type {Task} */
  let t;
  /** @type {Agent | undefined} */
  let agent;
  /** @type {Approval | undefined} That of its own work, if it is held. */
  let approval;
  /** @type {Task | undefined} The task whose question it waits on: itself, a try, or one that it depends on. */
  let asker;
  const tries = new Tries();
  const diff = new Diff(taskId);
  const transcript = new Transcript(taskId);

  async function loadApproval() {
    const approvalId = t.held?.taskId === t.id && !t.held.question ? t.held.approvalId : undefined;
    if (approvalId !== approval?.id) approval = approvalId ? (await call("approvals/list", { approvalId })).approvals[0] : undefined;
  }

  async function loadAsker() {
    asker = t.question ? t : t.held?.question && (await call("tasks/status", { taskId: t.held.taskId })).task;
  }

  return {
    title: () => label(t),
    poll: () => (t?.status === "running" ? 500 : 0), // a log has no events
    async load() {
      t = (await call("tasks/status", { taskId })).task;
      if (t.assignedAgent !== agent?.id) agent = t.assignedAgent ? (await call("agents/info", { agentId: t.assignedAgent })).agent : undefined;
      await Promise.all([transcript.load(t), diff.load(t.changes), loadApproval(), loadAsker(), tries.load(t)]);
    },
    draw: ({ attention }) => [
      heading(label(t), actions(t, diff.base)),
      h("div.summary", {}, h("div.badges", { id: "standing" }, badge(shownStatus(t)), evidence(t)),
        meta(h("code", { title: t.id }, short(t.id)), took(t), costOf(t), agent && [h("a", { href: `#/tasks?agent=${agent.id}` }, agent.name), ` on ${agent.runtime}`])),
      t.error && h("p.notice", { class: t.allowFailure ? "quiet" : "bad" }, brief(t.error.message)),
      t.attempts.at(-1)?.warnings?.map((warning) => h("p.notice.wary", {}, warning)),
      !approval && !asker && waiting(t, attention),
      h("div.stack.before-columns", {}, asker && questionPanel(t, asker), tries.draw(t)),
      h("div.columns.wide-first", {},
        h("div.stack", {},
          approval
            ? h("section.panel.question", { key: approval.id }, h("h2", {}, "It needs you"), drawHeldWork(approval, t))
            : t.evidence && panel("Evidence", drawEvidence(t.evidence)),
          drawMessages(t),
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

/** @param {Task} t @param {Task} asker */
const questionPanel = (t, asker) =>
  asker.question && h("section.panel.question", {},
    h("h2", {}, asker.id === t.id ? "Its agent asks" : ["It waits for your answer to ", taskLink(asker.id, visible(label(asker)))]),
    asker.held?.approvalId === "" && meta("This is put to its parent, and you may answer in its place"),
    drawQuestion(asker, asker.question));

/** @param {Task} t @param {Need[]} attention */
function waiting(t, attention) {
  if (t.held) return h("p.notice.wary", {}, "It waits for you to judge the work of ", taskLink(t.held.taskId), ".");
  return [
    t.waitingOn ? h("p.notice.wary", {}, "Waiting: ", brief(t.waitingOn)) : t.message && h("p.notice.quiet", {}, t.message),
    attention.some((need) => need.kind === "approval" && need.taskId === t.id) && h("p.notice.wary", {}, "It needs your yes or no. ", h("a", { href: "#/approvals" }, "See what it asks")),
  ];
}

/** @param {Changes} changes */
function whereWorkIs({ merged, landed, branch }) {
  const commit = (/** @type {string} */ id) => h("code", { title: id }, id.slice(0, 12));
  if (!landed) return meta(merged ? "Merged" : branch && h("code", {}, branch));
  return meta([landed.alreadyThere ? "Already in " : "Merged into ", h("code", {}, visible(landed.branch)), " as ", commit(landed.commit)], landed.revertedBy && ["reverted by ", commit(landed.revertedBy)]);
}

/** @param {Task} t @param {string} base */
function actions(t, base) {
  const landed = t.changes?.landed;
  if (!ended(t)) return button("Cancel", () => cancelTask(t), "danger");
  if (landed) return !landed.revertedBy && !landed.alreadyThere && !t.parentId && button("Revert", () => revertTask(t, landed));
  if (canMerge(t)) return [button("Send back", () => retryTask(t)), button("Merge", () => mergeTask(t, base), "primary")];
  return t.status !== "skipped" && t.status !== "completed" && [
    t.status === "failed" && t.error?.kind === "verify" && actionButton("Check again", () => recheckTask(t)),
    button(t.error?.kind === "gaveUp" ? "Retry with feedback" : "Retry", () => retryTask(t), "primary"),
  ];
}

/** @param {LeftOut} left */
const leftOutRow = ({ name, reason, keptAt }) =>
  h("li.row", {}, h("div.grow", {}, h("code", {}, visible(name)), h("p.muted", {}, reason, keptAt && [". Kept at ", h("code", {}, visible(keptAt))])), badge("", keptAt ? "kept" : "dropped"));

/** @param {Attempt} a */
const attemptRow = (a) =>
  h("li.row", { key: a.number },
    h("div.grow", {}, meta(`Attempt ${a.number}`, a.runtime && `on ${a.runtime}`, a.recheck && "checks only", span(a.startedAt, a.endedAt), parts(a.times), cost(a.usage)), h("p.muted.clamp", { title: a.error?.message }, a.error?.message)),
    badge(a.outcome ?? "running"));

/** @param {Task} t */
function about(t) {
  return facts([
    ["Created", [time(t.createdAt), ` by ${t.createdBy}`]],
    ["Ended", time(t.completedAt)],
    ["Tokens", tokens(t.usage) > 0 && compact(tokens(t.usage))],
    ["Run", t.runId && h("a", { href: `#/runs/${t.runId}` }, short(t.runId))],
    ["Pull request", t.pullRequest?.url && webLink(t.pullRequest.url, `#${t.pullRequest.number}, ${t.pullRequest.state}`)],
    ["From", t.source?.url ? webLink(t.source.url, `issue #${t.source.issue}`) : t.source?.file],
    ["Try of", t.tryOf && taskLink(t.tryOf)],
    ["Reverts", t.reverts && taskLink(t.reverts)],
    ["Parent", t.parentId && taskLink(t.parentId)],
    ["After", t.dependencies.length > 0 && [t.dependencies.slice(0, 20).map((id) => h("p", {}, taskLink(id))), t.dependencies.length > 20 && "…"]],
  ]);
}
