// The tools that can be called, and the upstream servers behind them.

import { parameter } from "./address.js";
import { reasonOf } from "./dialog.js";
import { h, redraw } from "./dom.js";
import { count } from "./format.js";
import { Pager, badge, empty, heading, loading, meta, panel, searchBox } from "./parts.js";

/** @returns {View} */
export function tools() {
  const pager = new Pager(20);
  /** @type {Tool[] | undefined} */
  let list;
  let problem = "";
  /** @type {string | undefined} The search and the page that are being loaded. */
  let underWay;

  /** A search waits for servers that are starting, so the view is drawn without waiting for it. */
  async function search() {
    const query = parameter("search");
    const own = `${pager.offset} ${query}`;
    if (own === underWay) return;
    underWay = own;
    const answer = await pager.load("tools/search", { query }).then(({ tools }) => ({ tools, reason: "" }), (error) => ({ tools: list, reason: reasonOf(error) }));
    if (own !== underWay) return;
    [list, problem, underWay] = [answer.tools, answer.reason, undefined];
    redraw();
  }

  /** @param {Upstream[]} servers */
  function drawList(servers) {
    const starting = servers.filter((s) => s.state === "connecting").map((s) => s.id);
    if (problem) return h("p.notice.bad", {}, problem);
    return [
      (!list || starting.length > 0) && loading(starting.length > 0 ? `Loading the tools of ${starting.join(", ")}…` : undefined),
      list && (list.length > 0 ? [list.map(row), pager.draw()] : empty("No tool fits", "Try other words for what it should do.")),
    ];
  }

  return {
    title: () => "Tools",
    follows: [],
    poll: () => (underWay === undefined ? 10_000 : 2000), // servers come and go with no event
    load: async () => void search(),
    draw: ({ servers, attention, warnings }) => [
      heading("Tools", searchBox("Search the tools", () => pager.turnTo(0))),
      h("div.columns.wide-first", {},
        h("div.panel", {}, drawList(servers)),
        panel("Your MCP servers", drawServers(servers, attention.filter(({ kind }) => kind === "file" || kind === "trust"), warnings))),
    ],
  };
}

/** @param {Upstream[]} servers @param {Need[]} files Those that are not in force. @param {string[]} warnings */
function drawServers(servers, files, warnings) {
  if (servers.length + files.length + warnings.length === 0) {
    return [h("p.muted", {}, "Servers behind the gateway are every agent's tools, under your rules. To add those of your editors:"), h("code.command", {}, "claude-flow init --gateway")];
  }
  return [
    files.map(({ reason }) => h("p.notice.bad", {}, reason)),
    warnings.filter((warning) => !files.some(({ reason }) => reason === warning)).map((warning) => h("p.notice.wary", {}, warning)),
    h("ul", {}, servers.map((s) =>
      h("li.row", { key: s.id }, h("div.grow", {}, h("strong", {}, s.id), meta(count(s.tools, "tool")), h("p.muted", {}, s.error)), badge(s.state)))),
  ];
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
