// A task's changes, file by file. A file's patch is loaded when it is opened.

import { call } from "./api.js";
import { reasonOf } from "./dialog.js";
import { h, redraw } from "./dom.js";
import { visible } from "./format.js";
import { Pager, badge, loading } from "./parts.js";
import { drawHunks } from "./patch.js";

/** A file is open at first if it has at most smallFile changed lines, and is among the first openFiles such. */
const [smallFile, openFiles] = [400, 8];

/** @type {Record<string, string>} */
const statuses = { A: "new", D: "deleted", R: "renamed", T: "another type" };

export class Diff {
  /** The commits and the page that files is of. */
  loaded = "";
  /** The branch that the task started from. */
  base = "";
  problem = "";
  /** @type {FileDiff[]} */
  files = [];
  /** @type {Map<string, Content>} What each opened file shows, kept since the page is drawn every second. */
  patches = new Map();

  /** @param {string} taskId @param {string} pageName The parameter of the address that has its page of files. */
  constructor(taskId, pageName = "files") {
    this.taskId = taskId;
    this.pager = new Pager(100, pageName);
  }

  /** @param {Changes} changes */
  keyOf = ({ from, commit }) => `${from} ${commit} ${this.pager.offset}`;

  /** @param {Changes} [changes] */
  isLoaded = (changes) => !changes || this.keyOf(changes) === this.loaded;

  /** @param {Changes} [changes] */
  async load(changes) {
    if (!changes || this.isLoaded(changes)) return;
    const wanted = this.keyOf(changes);
    try {
      const { files, base } = await this.pager.load("tasks/diff", { taskId: this.taskId });
      // Loads can overlap. Files that are open already do not ask for their patches again, so those must be kept.
      Object.assign(this, { files, base, loaded: wanted, problem: "", patches: wanted === this.loaded ? this.patches : new Map() });
    } catch (error) {
      this.problem = reasonOf(error);
    }
  }

  /** @param {string} path @param {Changes} changes */
  async open(path, changes) {
    const [{ patches, taskId }, { from, commit }] = [this, changes];
    if (patches.has(path)) return;
    patches.set(path, loading());
    try {
      const { patch = "", truncated } = await call("tasks/diff", { taskId, path });
      patches.set(path, [
        truncated && h("p.notice.wary", {}, "Only the beginning of this patch is shown. For all of it: ", h("code", {}, `git diff ${from.slice(0, 12)} ${commit.slice(0, 12)}`)),
        drawHunks(patch),
      ]);
    } catch (error) {
      patches.set(path, h("p.notice.bad", {}, reasonOf(error), " ",
        h("button", { type: "button", onclick: () => (patches.delete(path), this.open(path, changes)) }, "Try again")));
    }
    redraw();
  }

  /** @param {Changes} changes */
  draw(changes) {
    if (this.problem) return h("p.notice.bad", {}, this.problem);
    if (this.files.length === 0) return h("p.muted", {}, "It changed no file.");
    const small = this.files.filter(({ added, removed }) => added + removed > 0 && added + removed <= smallFile).slice(0, openFiles);
    return [
      this.files.map((file) =>
        h("details.file", { key: `${this.loaded} ${file.path}`, open: small.includes(file), ontoggle: () => this.open(file.path, changes) },
          h("summary", {},
            h("code.grow", {}, file.oldPath && `${visible(file.oldPath)} → `, visible(file.path)),
            statuses[file.status] && badge("", statuses[file.status]),
            file.binary ? badge("", "binary") : file.added + file.removed > 0 && [h("span.plus", {}, "+", file.added), h("span.minus", {}, "−", file.removed)]),
          this.patches.get(file.path) ?? loading())),
      this.pager.draw(),
    ];
  }
}
