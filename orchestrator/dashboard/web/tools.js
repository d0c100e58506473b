// The tools that can be called, and the upstream servers behind them.

import { h } from "./dom.js";
import { count } from "./format.js";
import { Pager, badge, empty, heading, meta, panel, searchBox } from "./parts.js";

/** @returns {View} */
export function tools() {
  const pager = new Pager(20);
  let query = "";
  /** @type {Tool[]} */
  let list = [];
  return {
    title: () => "Tools",
    follows: [],
    poll: () => 10_000, // servers come and go with no event
    async load() {
      list = (await pager.load("tools/search", { query })).tools;
    },
    draw: ({ servers }) => [
      heading("Tools", searchBox("Search the tools", (words) => ([query, pager.offset] = [words.trim(), 0]))),
      h("div.columns.wide-first", {},
        h("div.panel", {}, list.length > 0 ? [list.map(row), pager.draw()] : empty("No tool fits", "Try other words for what it should do.")),
        panel("Your MCP servers", servers.length === 0
          ? [h("p.muted", {}, "Servers behind the gateway are every agent's tools, under your rules. To add those of your editors:"), h("code.command", {}, "claude-flow init --gateway")]
          : h("ul", {}, servers.map((s) =>
            h("li.row", { key: s.id }, h("div.grow", {}, h("strong", {}, s.id), meta(count(s.tools, "tool")), h("p.muted", {}, s.error)), badge(s.state)))))),
    ],
  };
}

/** @param {Tool} tool */
function row({ name, server, description, level, inputSchema }) {
  const parameters = Object.entries(inputSchema?.properties ?? {});
  return h("details.tool", { key: name },
    h("summary", {},
      h("span.grow", {}, h("code", {}, name), h("span.muted.clamp", {}, description)),
      level === "ask" && badge("ask", "asks first"),
      badge("", server)),
    parameters.length === 0 ? h("p.muted", {}, "It takes no parameters.") : h("dl.facts", {}, parameters.map(([parameter, shape]) => [
      h("dt", {}, h("code", {}, parameter)),
      h("dd", {}, shape?.description, meta(String(shape?.type ?? ""), inputSchema?.required?.includes(parameter) && "required")),
    ])));
}
