// A search of what agents have remembered.

import { h } from "./dom.js";
import { short } from "./format.js";
import { Pager, badge, empty, heading, meta, searchBox, taskLink, time } from "./parts.js";

/** @returns {View} */
export function memory() {
  const pager = new Pager(20);
  let search = "";
  /** @type {Entry[]} */
  let entries = [];
  return {
    title: () => "Memory",
    follows: ["memory"],
    async load() {
      entries = (await pager.load("memory/query", { search })).entries;
    },
    draw: () => [
      heading("Memory", searchBox("Search the memory", (words) => ([search, pager.offset] = [words.trim(), 0]))),
      h("div.panel", {},
        entries.length > 0 ? [h("ul", {}, entries.map(row)), pager.draw()]
          : search ? empty("No entry was found", "The search matches words, not meanings. Try fewer, or others.")
            : empty("Nothing is remembered yet", "Agents write what they learn here, and each of their tasks leaves a summary. You can add to it:",
              'claude-flow memory store "the parser rejects tabs"')),
    ],
  };
}

/** @param {Entry} e */
const row = (e) =>
  h("li.row", { key: e.id },
    h("div.grow", {},
      h("p.prose", {}, e.content),
      meta(badge(e.type === "error" ? "failed" : "", e.type), h("code", {}, short(e.id)), e.key !== e.taskId && e.key, e.tags.map((tag) => `#${tag}`).join(" "), e.taskId && ["task ", taskLink(e.taskId)], time(e.timestamp))));
