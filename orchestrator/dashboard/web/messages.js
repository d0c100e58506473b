// Talking with a task's agent: its question, a message for it, and all that has been said.

import { asShown, quoted } from "./actions.js";
import { call } from "./api.js";
import { ask, attempt, field, notify } from "./dialog.js";
import { h, redraw } from "./dom.js";
import { draft, draftBox, dropDraft } from "./drafts.js";
import { ended, visible } from "./format.js";
import { actionButton } from "./guard.js";
import { meta, panel, time } from "./parts.js";
import { titleOf } from "./titles.js";

/** @typedef {import("./actions.js").Target} Target */

const maxlength = 20_000;

/** The keys of the drafts that are on their way, so that a second click sends none twice. */
const sending = new Set();

const answerKey = (/** @type {Target} */ task) => `answer ${task.id} ${task.revision}`;
const messageKey = (/** @type {Target} */ task) => `message ${task.id}`;

/** If it fails, the draft stays. @param {"tasks/answer" | "tasks/tell"} method @param {Target} task @param {string} key @param {string} text @param {() => void} sent */
async function send(method, task, key, text, sent) {
  if (sending.has(key)) return;
  sending.add(key);
  redraw();
  await attempt(async () => {
    await call(method, { ...asShown(task), text });
    dropDraft(key);
    sent();
  });
  sending.delete(key);
  redraw();
}

/** @param {string} key @param {string} prompt @param {string} verb @param {(text: string, form: HTMLFormElement) => unknown} submit */
function replyForm(key, prompt, verb, submit) {
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    submit(draft(key), /** @type {HTMLFormElement} */ (event.target));
  }
  return h("form.reply", { key, onsubmit },
    draftBox(key, { name: "text", rows: 1, required: true, maxlength, placeholder: prompt, "aria-label": prompt }),
    actionButton(verb, () => {}, "primary", { type: "submit", disabled: sending.has(key) }));
}

/** A question, with a button for each option and a box for any other answer. @param {Target} task The one that asks. @param {Question} question */
export function drawQuestion(task, { text, options = [] }) {
  const key = answerKey(task);
  const answer = (/** @type {string} */ words) => send("tasks/answer", task, key, words, () => notify(`Answered ${quoted(task)}.`));
  return h("div.asked", { key },
    h("p.prose", {}, visible(text)),
    h("div.options", {}, options.map((option) => actionButton(visible(option), () => answer(option), "", { disabled: sending.has(key) }))),
    replyForm(key, options.length > 0 ? "Another answer" : "Your answer", "Answer", answer));
}

/** Whether an agent would still get a message. One that has asked gets an answer instead. @param {Task} task */
export const canTell = (task) =>
  !task.command && !ended(task) && task.held?.taskId !== task.id && (task.status === "running" || task.pullRequest?.state !== "open");

/** @param {Task} task */
export const tellTask = (task) =>
  ask({
    title: `Tell the agent of ${quoted(task)}`, verb: "Send",
    body: field("Message", draftBox(messageKey(task), { name: "text", rows: 4, required: true, maxlength, autofocus: true }), "It goes on with this, and uses up no attempt."),
    async submit({ text }) {
      await call("tasks/tell", { ...asShown(task), text });
      dropDraft(messageKey(task));
      notify(`Told the agent of ${quoted(task)}.`);
    },
  });

/** @param {Message} message */
function speaker({ kind, by }) {
  const name = /^task_\w{26}$/.test(by) ? `“${titleOf(by)}”` : by;
  return { question: "Its agent asked", answer: `Answer from ${name}`, childQuestion: `${name} asked` }[kind] ?? `Message from ${name}`;
}

/** What has been said, oldest first. The box stays while it has text, even if the task has ended meanwhile. @param {Task} task */
export function drawMessages(task) {
  const [key, { messages = [] }] = [messageKey(task), task];
  const open = canTell(task) || draft(key) !== "";
  return (open || messages.length > 0) && panel("Messages",
    h("ul.messages", {}, messages.map((message) =>
      h("li.row", {}, h("div.grow", {}, meta(speaker(message), time(message.at)), h("p.prose", {}, visible(message.text)))))),
    open && replyForm(key, "Tell its agent something", "Send", (text, form) => send("tasks/tell", task, key, text, () => form.reset())));
}
