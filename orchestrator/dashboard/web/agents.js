// The roster.

import { newTask } from "./actions.js";
import { h } from "./dom.js";
import { ago, compact, cost, tokens } from "./format.js";
import { Pager, badge, button, empty, heading, table } from "./parts.js";

/** @returns {View} */
export function agents() {
  const pager = new Pager(50);
  /** @type {Agent[]} */
  let list = [];
  return {
    title: () => "Agents",
    follows: ["agent", "task"],
    async load() {
      list = (await pager.load("agents/list")).agents;
    },
    draw: () => [
      heading("Agents"),
      h("div.panel", {}, list.length === 0
        ? empty("There is no agent yet", "One is made when a task needs it. To choose its role, runtime or model yourself:", "claude-flow agents spawn reviewer --type analyst")
        : [table(["Name", "Status", "Role", "Runtime", "Tokens", "Cost", "Action"], list.map((a) => [
          a.id, h("strong", {}, a.name), badge(a.status, a.pausedUntil ? `paused, resumes ${ago(a.pausedUntil)}` : a.status), a.type,
          [a.runtime, a.model].filter(Boolean).join(", "), tokens(a.usage) > 0 && compact(tokens(a.usage)), cost(a.usage),
          a.runId ? h("a", { href: `#/runs/${a.runId}` }, "See its run") : button("Give a task", () => newTask(a.id)),
        ])), pager.draw()]),
    ],
  };
}
