// What a person can do to a task.

import { call } from "./api.js";
import { ask, attempt, field, notify } from "./dialog.js";
import { h } from "./dom.js";

const budgetField = () => h("input", { name: "usd", type: "number", min: 0.01, step: "any", inputmode: "decimal" });

/** @param {string} usd */
const budget = (usd) => (usd ? { usd: Number(usd) } : undefined);

/** @param {string} [agentId] The agent to offer first. */
export const newTask = (agentId) =>
  attempt(async () => {
    const { agents } = await call("agents/list", { limit: 1000 });
    const idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-"); // sending it again after a lost answer makes no second task
    ask({
      title: "New task",
      verb: "Start",
      body: [
        field("What should be done?", h("textarea", { name: "description", rows: 5, required: true, autofocus: true })),
        field("Checks", h("textarea.mono", { name: "verify", rows: 2, spellcheck: "false" }),
          "One command a line. The daemon runs them itself. If empty, those in the settings."),
        h("div.fields", {},
          field("Name", h("input", { name: "name", maxlength: 200 })),
          field("Agent", h("select", { name: "agent" },
            h("option", { value: "" }, "Any"),
            agents.filter((a) => !a.runId).map((a) => h("option", { value: a.id, selected: a.id === agentId }, `${a.name} (${a.runtime})`)))),
          field("Budget in dollars", budgetField())),
        h("label.choice", {}, h("input", { name: "merge", type: "checkbox" }), "Merge it once the checks pass"),
        h("label.choice", {}, h("input", { name: "pr", type: "checkbox" }), "Land it by a pull request"),
        h("label.choice", {}, h("input", { name: "allowTestChanges", type: "checkbox" }), "It is meant to change or remove tests"),
        h("label.choice", {}, h("input", { name: "noVerify", type: "checkbox" }), "Run no checks, not even those in the settings"),
      ],
      async submit({ description, verify, name, agent, usd, merge, pr, allowTestChanges, noVerify }) {
        if (verify && noVerify) throw new Error("It has checks, and is to run none. Take one of the two out.");
        const { taskId, warnings } = await call("tasks/create", {
          type: "implement", description, idempotencyKey, name: name || undefined, assignToAgent: agent || undefined,
          verify: verify ? verify.split(/\s*\n\s*/) : noVerify ? [] : undefined, budget: budget(usd),
          merge: merge ? true : undefined, pr: pr ? true : undefined, allowTestChanges: allowTestChanges ? true : undefined,
        });
        warnings.filter((warning) => !warning.startsWith("no agent could take")).forEach(notify);
        location.hash = `#/tasks/${taskId}`;
      },
    });
  });

/** @param {string} taskId */
export const cancelTask = (taskId) =>
  ask({
    title: "Cancel this task?", verb: "Cancel task", danger: true,
    body: h("p", {}, "Its processes end, and the tasks that depend on it are cancelled too. Work on its branch is kept."),
    submit: () => call("tasks/cancel", { taskId }),
  });

/** @param {string} taskId */
export const retryTask = (taskId) =>
  ask({
    title: "Run it again", verb: "Retry",
    body: [
      field("Feedback", h("textarea", { name: "feedback", rows: 4, autofocus: true }), "What its agent should do differently, if anything."),
      field("New budget in dollars", budgetField(), "For all its attempts. If empty, it stays as it is."),
    ],
    submit: ({ feedback, usd }) => call("tasks/retry", { taskId, feedback: feedback || undefined, budget: budget(usd) }),
  });

/** @param {string} taskId */
export const mergeTask = (taskId) =>
  ask({
    title: "Merge this work?", verb: "Merge",
    body: h("p", {}, "It lands on the branch that it started from, if its checks pass on the two together."),
    submit: () => call("tasks/merge", { taskId }),
  });

/** @param {string} taskId */
export const revertTask = (taskId) =>
  ask({
    title: "Revert this work?", verb: "Revert", danger: true,
    body: h("p", {}, "A new task undoes its commit, and lands if the checks pass. Tasks that built on it are left as they are."),
    async submit() {
      const { task, builtOn, warnings } = await call("tasks/revert", { taskId });
      [...warnings, ...builtOn.map(({ name }) => `"${name}" built on that work.`)].forEach(notify);
      location.hash = `#/tasks/${task.id}`;
    },
  });

/** @param {string} taskId */
export const recheckTask = (taskId) => attempt(() => call("tasks/recheck", { taskId }));

/** @param {string} taskId One that has ended. */
export const dismissTask = (taskId) => attempt(() => call("tasks/cancel", { taskId }));
