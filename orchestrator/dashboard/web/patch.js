// The lines of a unified diff.

import { h } from "./dom.js";
import { visible } from "./format.js";

/** @type {Record<string, string>} */
const kinds = { "+": "added", "-": "removed", "@": "hunk" };

/** The lines of git's header that only name the file. */
const naming = /^(diff --git |index |--- |\+\+\+ |similarity index |rename (from|to) |(new|deleted) file mode 100644|Binary files )/;

/** @param {string} patch */
function parse(patch) {
  const all = patch.replace(/\n$/, "").split(/\r?\n/);
  const start = all.findIndex((line) => line.startsWith("@@"));
  const header = start < 0 ? all : all.slice(0, start);
  return { header, lines: [...header.filter((line) => line && !naming.test(line)), ...all.slice(header.length)] };
}

/** One file's patch, without its name. @param {string} patch */
export function drawHunks(patch) {
  const { lines } = parse(patch);
  if (lines.length === 0) return h("p.muted", {}, "It has no changed lines to show.");
  return h("pre.patch", { tabindex: 0 }, lines.map((line) => h("span", { class: kinds[line[0]] }, `${visible(line)}\n`)));
}

/** @param {string} patch */
const splitByFile = (patch) => patch.split(/^(?=diff --git )/m);

/** A patch of several files, each under its name. @param {string} patch */
export const drawPatch = (patch) => splitByFile(patch).map((file) => [h("p", {}, h("code", {}, visible(nameOf(file)))), drawHunks(file)]);

/** @param {string} patch */
export const namesIn = (patch) => splitByFile(patch).map(nameOf);

/** @param {string} patch One file's. */
function nameOf(patch) {
  const { header } = parse(patch);
  /** @param {string} start */
  const after = (start) => unquote(header.find((line) => line.startsWith(start))?.slice(start.length).replace(/\t$/, "") ?? "");
  if (after("rename from ")) return `${after("rename from ")} → ${after("rename to ")}`;
  const both = after("diff --git "); // the same name twice, in quotes or not
  const named = [after("+++ "), after("--- ")].find((name) => name && name !== "/dev/null") ?? unquote(both.slice((both.length + 1) / 2));
  return named.replace(/^[ab]\//, "");
}

/** Reads a path that git has put in quotes, with octal escapes for the bytes beyond ASCII. @param {string} name */
function unquote(name) {
  const quoted = /^"((?:[^"\\]|\\.)*)"$/.exec(name)?.[1];
  return quoted?.replace(/(?:\\[0-7]{3})+|\\(["\\])/g, (escapes, character) =>
    character ?? new TextDecoder().decode(Uint8Array.from(escapes.slice(1).split("\\"), (digits) => parseInt(digits, 8)))) ?? name;
}
