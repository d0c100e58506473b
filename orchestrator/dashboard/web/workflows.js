// Starting a workflow: the saved ones, and the form that shows a plan and asks for its variables.

import { newIdempotencyKey } from "./actions.js";
import { call } from "./api.js";
import { ask, field, loadAndAsk, notify } from "./dialog.js";
import { h } from "./dom.js";
import { count, visible } from "./format.js";
import { button, meta, panel } from "./parts.js";

/** @param {string} filePath @returns {Promise<import("./dialog.js").Form>} */
async function startForm(filePath) {
  const { plan, warnings } = await call("workflow/execute", { filePath, dryRun: true });
  const presets = Object.entries(plan.variables ?? {}).map(([name, value]) => [name, typeof value === "string" ? value : value === null ? "" : JSON.stringify(value)]);
  const idempotencyKey = newIdempotencyKey();
  return {
    title: `Start “${visible(plan.name)}”?`, verb: "Start",
    body: [
      warnings.map((warning) => h("p.notice.wary", {}, warning)),
      h("ul.plan", { tabindex: 0 }, plan.steps.map(({ step, command, description }) =>
        h("li", {}, h("strong", {}, step), " ", command ? h("code", {}, visible(command)) : visible(description ?? "")))),
      presets.map(([name, preset]) => field(name, h("textarea.mono", { name, rows: 1, spellcheck: "false" }, preset))),
    ],
    async submit(values) {
      const changed = presets.filter(([name, preset]) => values[name] !== preset.trim()).map(([name]) => [name, values[name]]);
      const started = await call("workflow/execute", { filePath, idempotencyKey, parameters: changed.length > 0 ? Object.fromEntries(changed) : undefined });
      started.warnings.filter((warning) => !warnings.includes(warning)).forEach((warning) => notify(warning));
      location.hash = `#/runs/${started.runId}`;
    },
  };
}

export const startFromFile = () =>
  ask({
    title: "Start a workflow", verb: "Show its plan",
    body: field("File", h("input", { name: "file", required: true, autofocus: true, autocapitalize: "off" }), "A YAML or JSON file, from the project's root."),
    async submit({ file }) {
      const form = await startForm(file);
      if (document.querySelector("dialog[open] [name=file]")) ask(form);
    },
  });

/** @param {Workflow[]} saved */
export const drawWorkflows = (saved) =>
  saved.length > 0 && panel("Saved workflows", h("ul", {}, saved.map(({ name, path, description, steps, error }) =>
    h("li.row", { key: path },
      h("div.grow", {}, h("strong", {}, name), error ? h("p.notice.bad", {}, error) : meta(description, count(steps, "step"))),
      !error && button("Start", () => loadAndAsk(() => startForm(path)))))));
