// What came of each task of the report's period, and the totals.

import { h } from "./dom.js";
import { cost, count, duration, visible } from "./format.js";
import { badge, meta, taskLink, webLink } from "./parts.js";
import { brief } from "./titles.js";

/** In the order in which totals are shown. */
const outcomes = ["merged", "pullRequest", "unmerged", "completed", "reverted", "question", "held", "blocked", "gaveUp", "failed", "cancelled", "skipped", "running", "waiting"];

/** @param {ReportItem} item */
function verdict({ outcome, verified, evidence }) {
  if (verified) return badge("verified");
  return Boolean(evidence) && ["merged", "pullRequest", "unmerged", "completed"].includes(outcome) && badge("unverified", "not verified");
}

/** @param {ReportItem} item */
const place = ({ commit, branch = "", pullRequest, source }) => [
  commit && [h("code", { title: commit }, commit.slice(0, 10)), ` on ${visible(branch)}`],
  pullRequest?.url && webLink(pullRequest.url, `pull request #${pullRequest.number}`),
  source?.url && webLink(source.url, `issue #${source.issue}`),
];

/** @param {ReportItem} item */
export function outcomeRow(item) {
  const { taskId, title, outcome, evidence = "", reason = "", attempts } = item;
  return h("li.outcome", { key: taskId },
    taskLink(taskId, visible(title)),
    h("div.badges", {}, badge(outcome), verdict(item)),
    h("p.muted.clamp", {}, visible([evidence, !evidence.includes(reason) && brief(reason)].filter(Boolean).join(". "))),
    meta(...place(item), attempts > 1 && count(attempts, "attempt"), item.duration > 0 && duration(item.duration), cost(item.usage)),
    item.warnings?.map((warning) => h("p.notice.wary", {}, visible(warning))));
}

/** @param {WorkReport["totals"]} totals */
export const drawTotals = (totals) =>
  h("div.totals", {},
    h("strong", {}, count(totals.tasks, "task"), ", ", totals.verified, " verified"),
    h("div.badges", {}, outcomes.filter((outcome) => totals.outcomes[outcome]).map((outcome) => badge(outcome, undefined, totals.outcomes[outcome]))),
    meta(totals.duration > 0 && `${duration(totals.duration)} of work`, cost(totals.usage)));
