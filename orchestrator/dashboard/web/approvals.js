// What waits for a person's yes or no.

import { call } from "./api.js";
import { ask, attempt, field } from "./dialog.js";
import { h } from "./dom.js";
import { visible } from "./format.js";
import { drawHeldWork, heldWorkOf } from "./held.js";
import { badge, button, empty, heading, meta, panel, taskLink, time } from "./parts.js";

const shown = 50;

/**
 * Keeps a number's digits where JavaScript would round them, since a yes covers exactly these arguments.
 * @param {string} _ @param {unknown} value @param {{source?: string}} [context]
 */
function exact(_, value, context) {
  const { rawJSON } = /** @type {{rawJSON?: (text: string) => unknown}} */ (JSON);
  return typeof value === "number" && rawJSON && context?.source && context.source !== String(value) ? rawJSON(context.source) : value;
}

/** @returns {View} */
export function approvals() {
  /** @type {Approval[][]} */
  let [pending, answered] = [[], []];
  let total = 0;
  return {
    title: () => "Approvals",
    follows: ["approval"],
    async load(status) {
      // The oldest come first, so that a new one cannot move in under the pointer.
      const waiting = await call("approvals/list", { status: "pending", limit: shown, offset: Math.max(0, status.approvals - shown) }, exact);
      pending = await Promise.all(waiting.approvals.reverse().map(async (a) =>
        "…" in a.arguments ? (await call("approvals/list", { approvalId: a.id }, exact)).approvals[0] : a));
      total = waiting.total;
      answered = (await call("approvals/list", { limit: Math.min(1000, total + 10) })).approvals.filter((a) => a.status !== "pending");
    },
    draw: () => [
      heading("Approvals"),
      h("div.stack", {},
        pending.length === 0 && h("div.panel", {}, empty("Nothing waits for you",
          "Work with findings, a task with approval, a tool that the policy asks about, or an agent that must ask first waits here. Silence is never a yes.")),
        pending.map((a) => (a.kind === "work" ? workQuestion(a) : question(a))),
        total > pending.length && h("p.muted", {}, `${total - pending.length} more follow once these are answered.`),
        answered.length > 0 && panel("Answered", h("ul", {}, answered.map((a) =>
          h("li.row", { key: a.id }, h("div.grow", {}, h("strong", {}, subject(a)), meta(a.decidedBy && `by ${a.decidedBy}`, time(a.decidedAt), a.reason)), badge(a.status)))))),
    ],
  };
}

/** @param {Approval} a */
function subject(a) {
  if (a.kind === "work") return ["Accept ", taskLink(a.taskId ?? a.subject, visible(heldWorkOf(a).name || "a task's work"))];
  return a.kind === "task" ? ["Start ", taskLink(a.subject, String(a.arguments.name || "a task"))] : [a.kind === "tool" ? "Call " : "Use ", h("code", {}, visible(a.subject))];
}

/** @param {Approval} a */
const workQuestion = (a) => h("section.panel.question", { key: a.id }, h("h2", {}, subject(a)), meta(time(a.createdAt)), drawHeldWork(a));

/** @param {Approval} a */
function question(a) {
  const deny = () => ask({
    title: "Deny this?", verb: "Deny", danger: true,
    body: field("Reason", h("input", { name: "reason", maxlength: 2000, autofocus: true }), "Whoever asked is told, if you give one."),
    submit: ({ reason }) => call("approvals/decide", { approvalId: a.id, allow: false, reason: reason || undefined }),
  });
  // The second of a double click would fall on whichever question takes this one's place.
  const allow = (/** @type {Event} */ event) =>
    /** @type {MouseEvent} */ (event).detail < 2 && attempt(() => call("approvals/decide", { approvalId: a.id, allow: true }));
  return h("section.panel.question", { key: a.id },
    h("h2", {}, subject(a)),
    meta(`asked by ${a.requestedBy}`, time(a.createdAt), a.kind !== "task" && a.taskId && ["for the task ", taskLink(a.taskId)], a.expiresAt && ["lapses ", time(a.expiresAt)]),
    h("pre", { tabindex: 0 }, visible(JSON.stringify(a.arguments, null, 2))),
    h("div.actions", {}, button("Deny", deny, "danger"), h("button.primary", { type: "button", onclick: allow }, "Allow")));
}
