// A search of what agents have remembered, and one note with its versions.

import { parameter } from "./address.js";
import { call } from "./api.js";
import { h, refresh } from "./dom.js";
import { short } from "./format.js";
import { Pager, badge, button, empty, facts, heading, meta, panel, searchBox, taskLink, time } from "./parts.js";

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
      const asked = parameter("search");
      [entries, search] = [(await pager.load("memory/query", { search: asked, prefix: true })).entries, asked];
    },
    draw: () => [
      heading("Memory", searchBox("Search the memory", () => pager.turnTo(0))),
      h("div.panel", {},
        entries.length > 0 ? [h("ul", {}, entries.map((e) => row(e, search))), pager.draw()]
          : search ? empty("No entry was found", "The search matches words, not meanings. Try fewer, or others.")
            : empty("Nothing is remembered yet", "Agents write what they learn here, and each of their tasks leaves a summary. You can add to it:",
              'claude-flow memory store "the parser rejects tabs"')),
    ],
  };
}

/** Marks the words of a search in a text, with any ending or number, since the daemon matches their stems. @param {string} text @param {string} search */
function marked(text, search) {
  const stems = search.match(/[\p{L}\p{N}]{3,}|[\p{L}\p{N}]{2}$|[^\p{ASCII}\P{L}]+/gu)?.map((word) => word.replace(/(?<=.{4})(ing|ed|es|s|e|y)$/i, ""));
  if (!stems) return text;
  return text.split(new RegExp(`((?:${stems.join("|")})[a-z0-9]*)`, "iu")).map((part, i) => (i % 2 ? h("mark", {}, part) : part));
}

/** @param {Entry} e */
const typeBadge = (e) => badge(e.type === "error" ? "failed" : "", e.type);

/** @param {Entry} e */
const tags = (e) => e.tags.map((tag) => `#${tag}`).join(" ");

/** @param {Entry} e @param {string} search */
const row = (e, search) =>
  h("li.row", { key: e.id },
    h("div.grow", {},
      h("p.prose", {}, marked(e.content, search)),
      meta(typeBadge(e), h("code", {}, short(e.id)), `in ${e.namespace}`, e.key !== e.taskId && e.key && marked(e.key, search), e.tags.length > 0 && marked(tags(e), search),
        e.taskId && ["task ", taskLink(e.taskId)], time(e.timestamp), h("a", { href: `#/memory/${e.id}` }, "Open the note"))));

/** @param {string} entryId @returns {View} */
export function note(entryId) {
  const pager = new Pager(10);
  /** @type {Entry[]} */
  let versions = [];
  /** @type {Entry} */
  let shown;
  /** The version that a person has picked, counted back from the latest. */
  let back = 0;
  const title = () => shown.key || `Note ${short(shown.id)}`;
  return {
    title,
    follows: ["memory"],
    async load() {
      versions = (await pager.load("memory/query", { entryId, history: true })).entries;
      const offset = Math.max(0, Math.min(back, pager.total - 1));
      [shown] = (await call("memory/query", { entryId, history: true, limit: 1, offset })).entries; // alone, so that it is never cut
    },
    draw: () => [
      heading(title()),
      h("div.columns.wide-first", {},
        h("div.stack", {},
          panel(`Version ${shown.version}`, h("p.prose.whole", {}, shown.content)),
          shown.context && panel("Context", h("pre", { tabindex: 0 }, JSON.stringify(shown.context, null, 2)))),
        h("div.stack", {},
          panel("About", facts([
            ["Namespace", shown.namespace], ["Key", shown.key], ["Type", typeBadge(shown)], ["Tags", tags(shown)], ["Stored", time(shown.timestamp)], ["Expires", time(shown.expiresAt)],
            ["Task", shown.taskId && taskLink(shown.taskId)], ["Follows", shown.parentId && h("a", { href: `#/memory/${shown.parentId}` }, short(shown.parentId))],
          ])),
          panel("Versions", h("ul", {}, versions.map(({ version, timestamp }, i) =>
            h("li.row", { key: version },
              h("div.grow", {}, meta(`Version ${version}`, time(timestamp))),
              version === shown.version ? badge("", "shown") : button(`Show version ${version}`, () => ((back = pager.offset + i), refresh()))))), pager.draw()))),
    ],
  };
}
