// What waits for a person's yes or no.

import { call } from "./api.js";
import { ask, attempt, field } from "./dialog.js";
import { h } from "./dom.js";
import { label, visible } from "./format.js";
import { actionButton } from "./guard.js";
import { drawHeldWork, heldWorkOf } from "./held.js";
import { drawQuestion } from "./messages.js";
import { Pager, badge, button, empty, heading, meta, panel, taskLink, time } from "./parts.js";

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
  const pager = new Pager(10);
  /** @type {Map<string, Task>} The task of each question, and of each approval of work. */
  let tasks = new Map();
  return {
    title: () => "Approvals",
    follows: ["approval"],
    poll: () => (answered.some(mayStillRun) ? 1000 : 0), // no event tells that a yes was used
    async load(status) {
      // The oldest come first, so that a new one cannot move in under the pointer.
      const waiting = await call("approvals/list", { status: "pending", limit: shown, offset: Math.max(0, status.approvals - shown) }, exact);
      const whole = await Promise.all(waiting.approvals.reverse().map(async (a) =>
        "…" in a.arguments ? (await call("approvals/list", { approvalId: a.id }, exact)).approvals[0] : a));
      const held = await Promise.all(whole.filter((a) => a.kind === "work" || a.kind === "question").map(async ({ id, taskId }) =>
        /** @type {[string, Task]} */ ([id, tasks.get(id) ?? (await call("tasks/status", { taskId })).task])));
      [pending, tasks, total] = [whole, new Map(held), waiting.total];
      answered = (await pager.load("approvals/list", { answered: true }, exact)).approvals;
    },
    draw: () => [
      heading("Approvals"),
      h("div.stack", {},
        pending.length === 0 && h("div.panel", {}, empty("Nothing waits for you",
          "An agent's question, work with findings, a task with approval, a tool that the policy asks about, or an agent that must ask first waits here. Silence is never a yes.")),
        pending.map((a) => pendingCard(a, tasks.get(a.id))),
        total > pending.length && h("p.muted", {}, `${total - pending.length} more follow once these are answered.`),
        answered.length > 0 && panel("Answered", h("ul", {}, answered.map(answerRow)), pager.draw())),
    ],
  };
}

/** @param {Approval} a One of the kind task or question. */
const taskName = (a) => visible(label({ name: String(a.arguments.name ?? ""), description: String(a.arguments.description ?? "a task") }));

/** @param {Approval} a */
function subject(a) {
  if (a.kind === "question") return ["Question from ", taskLink(a.taskId ?? a.subject, taskName(a))];
  if (a.kind === "work") return ["Accept ", taskLink(a.taskId ?? a.subject, visible(heldWorkOf(a).name || "a task's work"))];
  return a.kind === "task" ? ["Start ", taskLink(a.subject, taskName(a))] : [a.kind === "tool" ? "Call " : "Use ", h("code", {}, visible(a.subject))];
}

/** Whether it is a yes that its caller could still use. @param {Approval} a */
const mayStillRun = (a) => a.unused && a.expiresAt !== undefined && Date.parse(a.expiresAt) > Date.now();

/** @param {Approval} a */
const drawArguments = (a) => h("pre", { tabindex: 0 }, visible(JSON.stringify(a.arguments, null, 2)));

/** @param {Approval} a */
const answerRow = (a) =>
  h("li.row.answer", { key: a.id },
    h("div.grow", {},
      h("strong", {}, subject(a)),
      meta(`asked by ${a.requestedBy}`, a.decidedBy && `answered by ${a.decidedBy}`, time(a.decidedAt), a.reason),
      a.unused && h("p", {}, "Nothing has run, since its caller was not waiting.", mayStillRun(a) && [" The same call runs if it is made again before this lapses, ", time(a.expiresAt), "."]),
      a.kind === "work" ? h("p.muted", {}, visible(heldWorkOf(a).reason ?? ""))
        : a.kind === "question" ? h("p.muted.prose", {}, visible(String(a.arguments.text ?? ""))) : drawArguments(a)),
    a.kind === "question" && a.status === "allowed" ? badge(a.status, "answered") : a.unused ? badge("pending", "allowed, not run") : badge(a.status));

/** @param {Approval} a @param {Task} [task] */
function pendingCard(a, task) {
  if (!task) return permissionCard(a);
  return h("section.panel.question", { key: a.id }, h("h2", {}, subject(a)), meta(time(a.createdAt)),
    a.kind === "work" ? drawHeldWork(a, task) : task.question && drawQuestion(task, task.question));
}

/** @param {Approval} a */
function permissionCard(a) {
  const deny = () => ask({
    title: `Deny “${a.kind === "task" ? taskName(a) : visible(a.subject)}”?`, verb: "Deny", danger: true,
    body: field("Reason", h("input", { name: "reason", maxlength: 2000, autofocus: true }), "Whoever asked is told, if you give one."),
    submit: ({ reason }) => call("approvals/decide", { approvalId: a.id, allow: false, reason: reason || undefined }),
  });
  const allow = () => attempt(() => call("approvals/decide", { approvalId: a.id, allow: true }));
  return h("section.panel.question", { key: a.id },
    h("h2", {}, subject(a)),
    meta(`asked by ${a.requestedBy}`, time(a.createdAt), a.kind !== "task" && a.taskId && ["for the task ", taskLink(a.taskId)], a.expiresAt && ["lapses ", time(a.expiresAt)]),
    drawArguments(a),
    h("div.actions", {}, button("Deny", deny, "danger"), actionButton("Allow", allow, "primary")));
}
