// A patch, file by file.

import { h } from "./dom.js";
import { visible } from "./format.js";

/** @type {Record<string, string>} */
const kinds = { "+": "added", "-": "removed", "@": "hunk" };

/** How many bytes of a patch tasks/status gives. One that was cut is longer, by a note. */
const maxDiff = 200_000;

/** The last patch that was drawn, since the page is drawn every second. */
let last = { patch: "", isCut: false, drawn: /** @type {Content} */ (null) };

/** @param {string} patch @param {Changes} changes */
export function drawDiff(patch, { files, from, commit }) {
  if (!patch) return h("p.muted", {}, "It changed no file.");
  if (patch !== last.patch) last = { patch, isCut: new Blob([patch]).size > maxDiff, drawn: patch.split(/(?:^|\n)diff --git /).slice(1).map(file) };
  const cut = last.isCut && h("p.notice.wary", {},
    "Only the beginning of this patch is shown. For all of it: ", h("code", {}, `git diff ${from.slice(0, 12)} ${commit.slice(0, 12)}`),
    ". It changes ", visible(files.join(", ")), ".");
  return [cut, last.drawn];
}

/** @param {string} section */
function file(section) {
  const all = section.replace(/\n$/, "").split(/\r?\n/);
  const start = all.findIndex((line) => line.startsWith("@@"));
  const head = start < 0 ? all : all.slice(0, start);
  const lines = [...head.slice(1).filter((line) => !/^(index |--- |\+\+\+ )/.test(line)), ...all.slice(head.length)];
  const name = /^a\/(.+) b\/\1$/.exec(head[0])?.[1] ?? head[0];
  const tally = (/** @type {string} */ sign) => lines.filter((line) => line.startsWith(sign)).length;
  return h("details.file", { key: name, open: lines.length < 400 },
    h("summary", {}, h("code.grow", {}, visible(name)), h("span.plus", {}, "+", tally("+")), h("span.minus", {}, "−", tally("-"))),
    patchLines(lines));
}

/** @param {string[]} lines */
export const patchLines = (lines) => h("pre.patch", { tabindex: 0 }, lines.map((line) => h("span", { class: kinds[line[0]] }, `${visible(line)}\n`)));
