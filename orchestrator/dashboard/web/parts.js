// The pieces that several views are made of.

import { parameter, setParameters } from "./address.js";
import { call } from "./api.js";
import { h, refresh } from "./dom.js";
import { ago, costOf, label, short, took } from "./format.js";
import { brief, titleOf } from "./titles.js";

/** @type {Record<string, string>} */
const tones = Object.fromEntries(
  Object.entries({
    good: "completed verified passed merged allowed connected",
    busy: "running active unmerged pullRequest",
    bad: "failed gaveUp denied store sandbox file server login schedule watch",
    wary: "pending queued paused retrying connecting interrupted approval question held trust blocked stuck budget ask unverified",
  }).flatMap(([tone, words]) => words.split(" ").map((word) => [word, tone])),
);

/** @param {string} status */
export const toneOf = (status) => tones[status] ?? "quiet";

/** @type {Record<string, string>} */
const statusWords = { gaveUp: "gave up", pullRequest: "pull request" };

/** @param {string} status @param {string} [words] @param {number} [howMany] */
export const badge = (status, words = statusWords[status] ?? status, howMany) => h("span.badge", { class: toneOf(status) }, howMany !== undefined && [howMany, " "], words);

/** A failure that was allowed is not shown as one that needs mending. @param {{status: string, allowFailure?: boolean}} task */
export const shownStatus = ({ status, allowFailure }) => (status === "failed" && allowFailure ? "failed, as allowed" : status);

/** Whether anything but the worker's own word stands behind a completed task. @param {Task} task */
export function evidence(task) {
  if (task.question) return badge("question");
  if (task.held) return badge("approval", task.held.question ? "waits for an answer" : "needs you");
  if (task.error?.kind === "gaveUp" && task.status === "failed") return badge("gaveUp");
  if (task.status !== "completed") return task.status === "cancelled" && canMerge(task) && badge("unmerged");
  return [
    task.verified ? badge("verified") : (!task.command || whyNotVerified(task)) && badge("unverified", "not verified"),
    !task.verified && whyNotVerified(task) && badge("", whyNotVerified(task)),
    task.changes?.merged ? badge(task.changes.landed?.revertedBy ? "reverted" : "merged") : task.changes?.files.length === 0 && !task.command && !task.evidence?.noChange && badge("", "no changes"),
  ];
}

/** Whether it has ended with finished work that its base lacks, as it also has if its merge was cancelled. @param {Task} task */
export const canMerge = ({ status, attempts, changes }) =>
  Boolean(changes?.branch && changes.files.length > 0 && !changes.merged) && (status === "completed" || status === "cancelled" && attempts.at(-1)?.outcome === "completed");

/** What kept checked work from being verified, or "". @param {Task} task */
function whyNotVerified({ evidence }) {
  if (evidence?.noChange) return "changed nothing";
  if (evidence?.findings?.some((finding) => finding.standing === "accepted")) return "findings accepted";
  if (evidence?.findings?.some((finding) => !finding.standing)) return "see its findings";
  if (evidence?.baseFailures?.some((failure) => failure.accepted)) return "base failures accepted";
  if (evidence?.baseUnknown) return "accepted without the base's results";
  return evidence?.review?.verdict === "unavailable" ? "accepted without review" : "";
}

/** @param {string} [at] */
export const time = (at) => at && h("time", { datetime: at, title: new Date(at).toLocaleString() }, ago(at));

/** Short facts on one line. @param {Content[]} facts */
export const meta = (...facts) => h("p.meta", {}, facts.filter(Boolean).map((fact) => h("span", {}, fact)));

/** @param {string} title @param {Content} [actions] */
export const heading = (title, actions) => h("div.heading", {}, h("h1", { tabindex: -1 }, title), h("div.actions", {}, actions));

/** @param {string} title @param {Content[]} content */
export const panel = (title, ...content) => h("section.panel", { key: title }, h("h2", {}, title), content);

/** @param {string} title @param {Content} advice @param {Content} [next] A command, or a button. */
export const empty = (title, advice, next) =>
  h("div.empty", {}, h("p.lead", {}, title), h("p", {}, advice), typeof next === "string" ? h("code.command", {}, next) : next);

/** @param {string} [words] */
export const loading = (words = "Loading…") => h("p.muted.loading", { role: "status" }, words);

/** Names and their values, without those that have none. @param {[string, Content][]} list */
export const facts = (list) => h("dl.facts", {}, list.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

/** @param {string} words @param {() => unknown} onclick @param {string} [kind] primary or danger */
export const button = (words, onclick, kind) => h("button", { type: "button", key: words, class: kind, onclick }, words);

/** @param {string} id @param {Content} [words] */
export const taskLink = (id, words = titleOf(id)) => h("a", { href: `#/tasks/${id}` }, words);

/** A link to another site, or only its words if the address is not of the web. @param {string} url @param {string} words */
export const webLink = (url, words) => (/^https?:/.test(url) ? h("a", { href: url, rel: "noreferrer" }, words) : words);

/** @param {Task} task */
export const taskFacts = (task) =>
  meta(h("code", {}, short(task.id)), task.runId && `run ${short(task.runId)}`,
    took(task) || time(task.createdAt), costOf(task));

/** @param {Task} task @param {Content} [action] */
export const taskRow = (task, action) =>
  h("li.row", { key: task.id },
    h("div.grow", {}, taskLink(task.id, label(task)), h("p.muted.clamp", {}, brief(task.waitingOn ?? task.error?.message ?? task.message)), taskFacts(task)),
    h("div.badges", {}, task.held || task.status === "completed" && (task.verified || !task.command) ? evidence(task) : badge(shownStatus(task)), action));

/** @param {string[]} columns @param {[string, ...Content[]][]} rows Each begins with its key. */
export const table = (columns, rows) =>
  h("table", {},
    h("thead", {}, h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, rows.map(([key, ...cells]) => h("tr", { key }, cells.map((cell) => h("td", {}, cell))))));

/** Which part of a long list is shown. */
export class Pager {
  total = 0;

  /** @param {number} limit @param {string} name Of the parameter that keeps its offset in the address. */
  constructor(limit, name = "skip") {
    this.limit = limit;
    this.name = name;
    this.offset = Math.max(0, parseInt(parameter(name)) || 0);
  }

  /** @param {number} offset */
  turnTo(offset) {
    if (offset !== this.offset) setParameters({ [this.name]: offset ? String(offset) : "" });
    this.offset = offset;
  }

  /**
   * @template {Paged} Method
   * @param {Method} method
   * @param {object} [params]
   * @param {(key: string, value: unknown) => unknown} [reviver]
   * @returns {Promise<Results[Method]>}
   */
  async load(method, params, reviver) {
    const result = await call(method, { ...params, limit: this.limit, offset: this.offset }, reviver);
    this.total = result.total;
    if (this.offset === 0 || this.offset < this.total) return result;
    this.offset = Math.max(0, Math.ceil(this.total / this.limit) - 1) * this.limit; // the list has shrunk
    return this.load(method, params, reviver);
  }

  draw() {
    const { offset, limit, total } = this;
    /** @param {string} name @param {string} arrow @param {number} to */
    const turn = (name, arrow, to) =>
      h("button", { type: "button", "aria-label": name, disabled: to < 0 || to >= total, onclick: () => (this.turnTo(to), refresh()) }, arrow);
    return total > limit && h("div.pager", {},
      turn("Previous page", "‹", offset - limit),
      h("span", {}, offset + 1, "–", Math.min(total, offset + limit), " of ", total),
      turn("Next page", "›", offset + limit));
  }
}

/** A box whose words are the parameter "search" of the address. @param {string} prompt @param {() => void} changed */
export const searchBox = (prompt, changed, maxlength = 1000) =>
  h("input.search", {
    type: "search", placeholder: prompt, "aria-label": prompt, maxlength,
    mounted: (box) => (/** @type {HTMLInputElement} */ (box).value = parameter("search")),
    oninput(event) {
      setParameters({ search: /** @type {HTMLInputElement} */ (event.target).value.trim() });
      changed();
      refresh();
    },
  });
