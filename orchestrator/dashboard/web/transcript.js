// The end of an attempt's log, which grows as it is written.

import { call } from "./api.js";
import { h, refresh } from "./dom.js";
import { plain, short } from "./format.js";

/** How much is kept on the page, in lines when it is opened and in characters after that. */
const [lines, characters] = [1000, 200_000];

export class Transcript {
  /** The attempt that a person has picked, or 0 for the latest. */
  picked = 0;
  attempt = 0;
  cursor = "";
  /** @type {{key: string, text: string}[]} */
  pages = [];
  cut = false;

  /** @param {string} taskId */
  constructor(taskId) {
    this.taskId = taskId;
  }

  /** @param {Task} task */
  async load(task) {
    const { taskId } = this;
    const attempt = this.picked || task.attempts.length;
    // When a task prints faster than it is read, the reader skips to the end.
    for (let reads = 0, more = attempt > 0; more; reads++) {
      const anew = attempt !== this.attempt || reads === 10;
      const page = await call("tasks/logs", anew ? { taskId, attempt, tail: lines } : { taskId, attempt, cursor: this.cursor });
      if (anew) Object.assign(this, { attempt, pages: [], cut: Number(page.cursor.split(":")[1]) > new Blob([page.text]).size });
      if (page.text) this.pages.push({ key: page.cursor, text: plain(page.text) });
      [this.cursor, more] = [page.cursor, page.more && !anew];
    }
    for (let size = this.pages.reduce((sum, page) => sum + page.text.length, 0); size > characters; this.cut = true) {
      size -= this.pages.shift()?.text.length ?? size;
    }
  }

  /** @param {Task} task */
  draw(task) {
    if (task.attempts.length === 0) return h("p.muted", {}, "It has not started.");
    /** @param {Event} event */
    const onchange = (event) => {
      this.picked = Number(/** @type {HTMLSelectElement} */ (event.target).value) % task.attempts.length;
      refresh();
    };
    return [
      task.attempts.length > 1 && h("select.attempts", { "aria-label": "Attempt", key: task.attempts.length, onchange },
        task.attempts.map(({ number }) => h("option", { value: number, selected: number === this.attempt }, `Attempt ${number}`))),
      this.cut && h("p.muted", {}, "This is the end of it. For the rest: ", h("code", {}, `claude-flow tasks logs ${short(task.id)} --attempt ${this.attempt}`)),
      this.pages.length === 0
        ? h("p.muted", {}, task.status === "running" ? "It has printed nothing yet." : "It printed nothing.")
        : h("div.log", { tabindex: 0, role: "region", "aria-label": "Log" }, h("pre", {}, this.pages.map(({ key, text }) => h("span", { key }, text)))),
    ];
  }
}
