// What the daemon found when it compared work with its base.

import { h } from "./dom.js";
import { plain, visible } from "./format.js";
import { badge } from "./parts.js";
import { drawPatch, namesIn } from "./patch.js";

/** @type {Record<string, [string, string]>} The tone and the words of each. */
const standings = {
  "": ["pending", "not accepted"], allowed: ["", "allowed for this task"], accepted: ["", "accepted by a person"], inherited: ["pending", "from a dependency"],
};

/** @type {Record<string, [string, string]>} */
const verdicts = {
  approved: ["passed", "approved"], rejected: ["failed", "rejected"], unclear: ["failed", "no clear verdict"], unavailable: ["pending", "could not run"],
};

/** @param {Evidence} evidence @param {(finding: Finding) => Content} [actions] What goes below a finding's lines. */
export const drawEvidence = ({ summary, edited, flaky, baseFailures, review, findings }, actions) =>
  h("div.evidence", {},
    h("p", {}, visible(summary)),
    edited?.map((name) => item(badge("", "tests edited"), [h("code", {}, visible(name)), " also passes as it was."])),
    flaky?.map((name) => item(badge("pending", "flaky"), [h("code", {}, visible(name)), " both failed and passed."])),
    baseFailures?.map(({ name, message, accepted }) =>
      item(badge(accepted ? "" : "pending", accepted ? "accepted by a person" : "not accepted"), [h("code", {}, visible(name)), " also fails on the base."],
        message && h("pre", { tabindex: 0 }, visible(plain(message))))),
    review && item(badge(...(verdicts[review.verdict] ?? ["", review.verdict])), `Review by ${review.runtime}`, quote(review.text)),
    findings?.map((one) => finding(one, actions?.(one))));

/** Someone else's words. @param {string} [words] */
export const quote = (words) => words?.trim() && h("blockquote.prose", { tabindex: 0 }, visible(plain(words.trim())));

/** @param {Shape} mark @param {Content} words @param {Content[]} details */
const item = (mark, words, ...details) => h("div.item", {}, h("p", {}, mark, " ", words), details);

/** @param {Finding} finding @param {Content} actions */
const finding = ({ message, tests = [], files = [], patch = "", standing = "" }, actions) =>
  item(badge(...(standings[standing] ?? ["", standing])), visible(message),
    names("Tests", tests, message),
    names("Files", files, namesIn(patch).join("\n")),
    patch && drawPatch(patch),
    actions);

/** Lists names, unless all are in a text that is shown. @param {string} title @param {string[]} all @param {string} shown */
const names = (title, all, shown) => all.some((name) => !shown.includes(name)) && h("p.muted", {}, `${title}: `, h("code", {}, visible(all.join(", "))));
