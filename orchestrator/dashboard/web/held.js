// Finished work that waits for a person, and the buttons that decide it.

import { recheckTask, retryTask } from "./actions.js";
import { call } from "./api.js";
import { attempt } from "./dialog.js";
import { h } from "./dom.js";
import { drawEvidence, quote } from "./evidence.js";
import { visible } from "./format.js";
import { button } from "./parts.js";

/** @param {Approval} approval One of the kind work. */
export const heldWorkOf = (approval) => /** @type {HeldWork} */ (approval.arguments);

/** All that accepting the work covers, with the buttons below it. @param {Approval} approval One of the kind work. */
export function drawHeldWork(approval) {
  const { reason, evidence, agentSays, mergesInto, byPullRequest } = heldWorkOf(approval);
  const { id: approvalId, taskId = "" } = approval;
  /** @param {string} words @param {boolean} allow @param {string} kind */
  const decide = (words, allow, kind) => h("button", {
    type: "button", key: words, class: kind,
    // The second of a double click would fall on whichever question takes this one's place.
    onclick: (event) => /** @type {MouseEvent} */ (event).detail < 2 && attempt(() => call("approvals/decide", { approvalId, allow })),
  }, words);
  return [
    !evidence.findings?.some(({ message }) => message === reason) && h("p", {}, visible(reason)),
    drawEvidence(evidence),
    agentSays?.trim() && h("div", {}, h("p.muted", {}, "The agent says:"), quote(agentSays)),
    h("p.muted", {}, "If you accept it, it ", mergesInto && !evidence.noChange ? [byPullRequest ? "is pushed for a pull request to " : "lands on ", h("code", {}, visible(mergesInto))] : "completes", ", not verified.",
      evidence.baseFailures?.some(({ accepted, stopsTests }) => !accepted && !stopsTests) && " So do other tasks, now or later, in which the same tests fail in the same way."),
    h("div.actions", {},
      button("Check again", () => recheckTask(taskId)), button("Send back", () => retryTask(taskId)),
      decide("Refuse", false, "danger"), decide("Accept", true, "primary")),
  ];
}
