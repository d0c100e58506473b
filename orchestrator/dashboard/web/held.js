// Finished work that waits for a person, and the buttons that decide it.

import { recheckTask, retryTask } from "./actions.js";
import { call } from "./api.js";
import { attempt } from "./dialog.js";
import { h, redraw } from "./dom.js";
import { drawEvidence, quote } from "./evidence.js";
import { visible } from "./format.js";
import { actionButton } from "./guard.js";
import { badge, button } from "./parts.js";

/** @param {Approval} approval One of the kind work. */
export const heldWorkOf = (approval) => /** @type {HeldWork} */ (approval.arguments);

/** The findings that were accepted on this page, each as its approval's id and its own. The daemon takes one answer for the whole work. */
const accepted = new Set();

/**
 * All that accepting the work covers, with buttons below each finding's lines and below the whole.
 * @param {Approval} approval One of the kind work.
 * @param {Task} task
 */
export function drawHeldWork(approval, task) {
  const { reason, evidence, agentSays, mergesInto, byPullRequest } = heldWorkOf(approval);
  /** @param {boolean} allow */
  const decide = (allow) => attempt(() => call("approvals/decide", { approvalId: approval.id, allow }));
  const keyOf = (/** @type {Finding} */ finding) => `${approval.id} ${finding.id}`;
  const open = evidence.findings?.filter((finding) => !finding.standing) ?? [];
  const onlyFindings = !evidence.baseFailures?.some((failure) => !failure.accepted) && !evidence.baseUnknown && !evidence.noChange && evidence.review?.verdict !== "unavailable";

  /** @param {Finding} finding */
  function findingActions(finding) {
    if (finding.standing) return null;
    const left = open.filter((other) => other !== finding && !accepted.has(keyOf(other))).length;
    if (accepted.has(keyOf(finding))) {
      return h("div.actions", {}, badge("passed", "you accept this"), h("span.muted", {}, "It counts once you accept the rest."),
        button("Take back", () => (accepted.delete(keyOf(finding)), redraw())));
    }
    return h("div.actions", {},
      button("Reject this change", () => retryTask(task, `This change is not accepted. Do the task without it: ${finding.message}`), "danger"),
      actionButton("Accept this change", () => (left === 0 && onlyFindings ? decide(true) : (accepted.add(keyOf(finding)), redraw()))));
  }

  return [
    !evidence.findings?.some(({ message }) => message === reason) && h("p", {}, visible(reason)),
    drawEvidence(evidence, findingActions),
    agentSays?.trim() && h("div", {}, h("p.muted", {}, "The agent says:"), quote(agentSays)),
    h("p.muted", {}, "If you accept it, it ", mergesInto && !evidence.noChange ? [byPullRequest ? "is pushed for a pull request to " : "lands on ", h("code", {}, visible(mergesInto))] : "completes", ", not verified.",
      evidence.baseFailures?.some(({ accepted, stopsTests }) => !accepted && !stopsTests) && " So do other tasks, now or later, in which the same tests fail in the same way."),
    h("div.actions", {},
      actionButton("Check again", () => recheckTask(task)), button("Send back", () => retryTask(task)),
      actionButton("Refuse", () => decide(false), "danger"), actionButton(open.length > 1 ? "Accept all" : "Accept", () => decide(true), "primary")),
  ];
}
