// Making tasks of a pasted checklist: a form for its text, and then one that shows the plan.

import { budget, budgetField, checks, checksField, noChecksChoice } from "./actions.js";
import { call } from "./api.js";
import { ask, field, loadAndAsk, notify } from "./dialog.js";
import { h } from "./dom.js";
import { draft, draftBox, dropDraft } from "./drafts.js";
import { count, dollars, visible } from "./format.js";
import { badge, meta } from "./parts.js";

/** @typedef {import("./dialog.js").Form} Form */

const draftKey = "checklist";

/** @type {Record<string, {name: string, effect: string, options: {merge?: boolean, pr?: boolean}}>} */
const landings = {
  neither: { name: "Leave on its branch", effect: "The work of each stays on its branch.", options: { merge: false, pr: false } },
  merge: { name: "Merge", effect: "Each is merged once its checks pass.", options: { merge: true, pr: false } },
  pr: { name: "Open a pull request", effect: "Each gets a pull request once its checks pass.", options: { pr: true } },
};

export const pasteChecklist = () => loadAndAsk(async () => textForm(await call("system/info")));

/** @param {Results["system/info"]} info @param {Record<string, string>} [before] What was chosen, if the person has come back from the plan. @returns {Form} */
function textForm(info, before = {}) {
  return {
    title: "Paste a checklist", verb: "Show the plan",
    body: [
      field("Checklist", draftBox(draftKey, { name: "checklist", class: "mono", rows: 8, required: true, autofocus: true, spellcheck: "false", placeholder: "- [ ] Add a --quiet flag\n- [ ] Document it (after: quiet flag)" }),
        "Markdown. Each unticked item becomes a task."),
      h("div.fields", {},
        field("Finished work", h("select", { name: "landing" },
          Object.entries(landings).map(([value, { name }]) => h("option", { value, selected: value === before.landing }, name)))),
        field("Runtime", h("select", { name: "runtime" },
          h("option", { value: "" }, info.defaultRuntime ? `Default (${info.defaultRuntime})` : "Default"),
          info.runtimes.map((value) => h("option", { value, selected: value === before.runtime }, value)))),
        field("Total budget in dollars", budgetField(false, before.usd))),
      checksField(before.verify),
      noChecksChoice(Boolean(before.noVerify)),
    ],
    async submit(values) {
      const request = {
        checklist: draft(draftKey), // as it was typed, since its indents and line numbers count
        options: { ...landings[values.landing].options, runtime: values.runtime || undefined, verify: checks(values) },
        budget: budget(values.usd),
      };
      const plan = await call("tasks/import", { ...request, dryRun: true });
      if (plan.items.length === 0) throw new Error(["It has no unticked item, such as “- [ ] Fix the login”.", ...plan.warnings].join(" "));
      if (document.querySelector("dialog[open] [name=checklist]")) ask({ ...planForm(request, plan, values), back: () => ask(textForm(info, values)) });
    },
  };
}

/** @param {object} request @param {Backlog} plan @param {Record<string, string>} values @returns {Form} */
function planForm(request, { items, created, ticked, budget: total, spent, warnings }, { landing, runtime }) {
  const names = new Map(items.map(({ line, name }) => [line, visible(name)]));
  return {
    title: created > 0 ? `Create ${count(created, "task")}?` : "Every item has a task already", verb: "Import",
    body: [
      warnings.map((warning) => h("p.notice.wary", {}, warning)),
      h("ul.plan", { tabindex: 0 }, items.map(({ name, after, new: isNew, status = "" }) =>
        h("li.row", {},
          h("div.grow", {}, h("strong", {}, visible(name)), after && meta(`after ${after.map((line) => names.get(line)).filter(Boolean).join(", ") || "a ticked item"}`)),
          isNew ? badge("", "new") : badge(status, `has a task, ${status}`)))),
      h("p.muted", {}, landings[landing].effect, runtime && ` They run on ${runtime}.`,
        total?.usd ? ` Together they may spend ${dollars(total.usd)}${spent?.usd ? `, of which ${dollars(spent.usd)} is spent` : ""}.` : " They have no total budget.",
        ticked > 0 && ` Left out: ${count(ticked, "ticked item")}.`),
    ],
    async submit() {
      const imported = await call("tasks/import", request);
      dropDraft(draftKey);
      [`Created ${count(imported.created, "task")}.`, ...imported.warnings.filter((warning) => !warnings.includes(warning))].forEach((words) => notify(words));
    },
  };
}
