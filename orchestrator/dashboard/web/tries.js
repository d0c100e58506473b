// A task's tries beside each other, the best first.

import { call } from "./api.js";
import { Diff } from "./diff.js";
import { h } from "./dom.js";
import { costOf, ended, took, visible } from "./format.js";
import { badge, evidence, meta, panel, shownStatus, taskLink } from "./parts.js";
import { brief } from "./titles.js";

export class Tries {
  /** @type {Map<string, {task: Task, diff: Diff}>} */
  loaded = new Map();
  /** The state of the task for which the tries that have ended were read. */
  state = "";

  /** @param {Task} task */
  async load({ tries = [], revision }) {
    const state = JSON.stringify([revision, tries]);
    await Promise.all(tries.map(async ({ taskId }, i) => {
      const known = this.loaded.get(taskId ?? "");
      if (!taskId || known && ended(known.task) && state === this.state && known.diff.isLoaded(known.task.changes)) return;
      const { task } = await call("tasks/status", { taskId });
      const diff = known?.diff ?? new Diff(taskId, `files${i + 1}`);
      await diff.load(task.changes);
      this.loaded.set(taskId, { task, diff });
    }));
    this.state = state;
  }

  /** @param {Task} task */
  draw({ tries = [] }) {
    const ranked = tries.map((one, i) => ({ ...one, number: i + 1 })).sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
    return tries.length > 0 && panel("Tries", h("div.tries", {}, ranked.map((one) => this.drawOne(one))));
  }

  /** @param {Try & {number: number}} one */
  drawOne({ number, runtime, taskId = "", rank, chosen, summary }) {
    const { task, diff } = this.loaded.get(taskId) ?? {};
    const name = `Try ${number}${runtime && ` on ${runtime}`}`;
    return h("article.try", { key: number, class: chosen && "chosen" },
      h("h3", {}, taskId ? taskLink(taskId, name) : name),
      h("div.badges", {}, chosen && badge("passed", "chosen"), Boolean(rank) && badge("", `rank ${rank}`), task && [badge(shownStatus(task)), evidence(task)]),
      h("p", {}, visible(summary ?? brief(task ? task.waitingOn ?? task.error?.message ?? task.message : "It has not started.") ?? "")),
      task && meta(took(task), costOf(task)),
      task?.changes && h("div", {}, diff?.draw(task.changes)));
  }
}
