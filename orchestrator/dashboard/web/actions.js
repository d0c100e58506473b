// What a person can do to a task or a run. An action on a task carries the revision that was shown, so the daemon refuses it if that has changed.

import { call } from "./api.js";
import { ask, attempt, field, loadAndAsk, notify } from "./dialog.js";
import { h } from "./dom.js";
import { quote } from "./evidence.js";
import { label, visible } from "./format.js";

/** @typedef {Pick<Task, "id" | "title" | "revision" | "changes" | "error">} Target A task as it was shown. */

/** @param {Target} task */
export const asShown = ({ id, revision }) => ({ taskId: id, ifRevision: revision });

/** @param {Target} task */
export const quoted = (task) => `“${visible(label(task))}”`;

/** @param {string} [name] */
const branch = (name) => name && h("code", {}, visible(name));

/** With one, sending a form again after a lost answer starts nothing twice. */
export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const budgetField = (required = false, value = "") => h("input", { name: "usd", value, type: "number", required, min: 0.01, step: "any", inputmode: "decimal" });

/** @param {string} usd */
export const budget = (usd) => (usd ? { usd: Number(usd) } : undefined);

export const checksField = (value = "") =>
  field("Checks", h("textarea.mono", { name: "verify", rows: 2, spellcheck: "false" }, value), "One command a line. The daemon runs them itself. If empty, those in the settings.");

export const noChecksChoice = (checked = false) => h("label.choice", {}, h("input", { name: "noVerify", type: "checkbox", checked }), "Run no checks, not even those in the settings");

/** The checks that those two ask for, or undefined for those in the settings. @param {Record<string, string>} values */
export function checks({ verify, noVerify }) {
  if (verify && noVerify) throw new Error("It has checks, and is to run none. Take one of the two out.");
  return verify ? verify.split(/\s*\n\s*/) : noVerify ? [] : undefined;
}

/** @param {string} [agentId] The agent to offer first. */
export const newTask = (agentId) =>
  loadAndAsk(async () => {
    const { agents } = await call("agents/list", { limit: 1000 });
    const idempotencyKey = newIdempotencyKey();
    return {
      title: "New task",
      verb: "Start",
      body: [
        field("What should be done?", h("textarea", { name: "description", rows: 5, required: true, autofocus: true })),
        checksField(),
        h("div.fields", {},
          field("Name", h("input", { name: "name", maxlength: 200 })),
          field("Agent", h("select", { name: "agent" },
            h("option", { value: "" }, "Any"),
            agents.filter((a) => !a.runId).map((a) => h("option", { value: a.id, selected: a.id === agentId }, `${a.name} (${a.runtime})`)))),
          field("Budget in dollars", budgetField())),
        h("label.choice", {}, h("input", { name: "merge", type: "checkbox" }), "Merge it once the checks pass"),
        h("label.choice", {}, h("input", { name: "pr", type: "checkbox" }), "Land it by a pull request"),
        h("label.choice", {}, h("input", { name: "allowTestChanges", type: "checkbox" }), "It is meant to change or remove tests"),
        noChecksChoice(),
      ],
      async submit({ description, verify, name, agent, usd, merge, pr, allowTestChanges, noVerify }) {
        const { taskId, warnings } = await call("tasks/create", {
          type: "implement", description, idempotencyKey, name: name || undefined, assignToAgent: agent || undefined,
          verify: checks({ verify, noVerify }), budget: budget(usd),
          merge: merge ? true : undefined, pr: pr ? true : undefined, allowTestChanges: allowTestChanges ? true : undefined,
        });
        warnings.filter((warning) => !warning.startsWith("no agent could take")).forEach((warning) => notify(warning));
        location.hash = `#/tasks/${taskId}`;
      },
    };
  });

/** @param {Target} task */
export const cancelTask = (task) =>
  ask({
    title: `Cancel ${quoted(task)}?`, verb: "Cancel task", danger: true,
    body: h("p", {}, "Its processes end, and the tasks that depend on it are cancelled too. Work on its branch ", branch(task.changes?.branch), " is kept."),
    submit: () => call("tasks/cancel", asShown(task)),
  });

/** @param {Target} task @param {string} [advice] The feedback to begin with. */
export const retryTask = (task, advice) =>
  ask({
    title: `Run ${quoted(task)} again`, verb: "Retry",
    body: [
      task.error?.kind === "gaveUp" && quote(task.error.message),
      task.changes?.branch && h("p", {}, "It goes on from its work on ", branch(task.changes.branch), "."),
      field("Feedback", h("textarea", { name: "feedback", rows: 4, autofocus: true }, advice), "What its agent should do differently, if anything."),
      field("New budget in dollars", budgetField(), "For all its attempts. If empty, it stays as it is."),
    ],
    submit: ({ feedback, usd }) => call("tasks/retry", { ...asShown(task), feedback: feedback || undefined, budget: budget(usd) }),
  });

/** @param {Target} task @param {string} base */
export const mergeTask = (task, base) =>
  ask({
    title: `Merge ${quoted(task)}?`, verb: "Merge",
    body: h("p", {}, "Its branch ", branch(task.changes?.branch), " lands on ", branch(base) || "the branch that it started from", ", if its checks pass on the two together."),
    submit: () => call("tasks/merge", asShown(task)),
  });

/** @param {Target} task @param {Landing} landed */
export const revertTask = (task, landed) =>
  ask({
    title: `Revert ${quoted(task)}?`, verb: "Revert", danger: true,
    body: h("p", {}, "A new task undoes its commit ", h("code", {}, landed.commit.slice(0, 12)), " on ", branch(landed.branch),
      ", and lands if the checks pass. Tasks that built on it are left as they are."),
    async submit() {
      const { task: revert, builtOn, warnings } = await call("tasks/revert", asShown(task));
      [...warnings, ...builtOn.map(({ name }) => `"${name}" built on that work.`)].forEach((warning) => notify(warning));
      location.hash = `#/tasks/${revert.id}`;
    },
  });

/** @param {Target} task */
export const recheckTask = (task) => attempt(() => call("tasks/recheck", asShown(task)));

/** @param {Target} task One that has ended. */
export const dismissTask = (task) =>
  attempt(async () => {
    const { reason } = await call("tasks/cancel", asShown(task));
    if (reason === "dismissed") notify(`Dismissed ${quoted(task)}.`, () => call("tasks/undismiss", asShown(task)));
  });

/** @param {{taskId: string, name: string, agentIds: string[]}} hold */
export const assignTask = ({ taskId, name, agentIds }) =>
  loadAndAsk(async () => {
    const others = (await call("agents/list", { limit: 1000 })).agents.filter((a) => !a.runId && !agentIds.includes(a.id));
    return {
      title: `Give “${visible(name)}” to another agent`, verb: "Give it",
      body: field("Agent", h("select", { name: "agentId", required: true }, others.map((a) => h("option", { value: a.id }, `${a.name} (${a.runtime})`))),
        others.length === 0 ? "There is no other. To make one: claude-flow agents spawn NAME" : ""),
      submit: ({ agentId }) => call("tasks/assign", { taskId, agentId }),
    };
  });

/** @param {Run} run */
export const cancelRun = (run) =>
  ask({
    title: `Cancel the run of “${visible(run.name)}”?`, verb: "Cancel run", danger: true,
    body: h("p", {}, "Every step that has not ended is cancelled."),
    submit: () => call("workflow/cancel", { runId: run.id }),
  });

/** @param {Pick<Run, "id" | "name">} run @param {boolean} [forBudget] Its budget is what holds it up. */
export const retryRun = ({ id, name }, forBudget) =>
  ask({
    title: forBudget ? `Raise the budget for “${visible(name)}”` : `Retry the run of “${visible(name)}”`, verb: forBudget ? "Raise it" : "Retry",
    body: field("New budget in dollars", budgetField(forBudget), "For the whole run, with what it has spent. Steps that failed or were cancelled run again."),
    submit: ({ usd }) => call("workflow/retry", { runId: id, budget: budget(usd) }),
  });
