// The search and the filters of the tasks, which are kept in the address.

import { parameter, setParameters } from "./address.js";
import { field } from "./dialog.js";
import { h, refresh } from "./dom.js";
import { searchBox } from "./parts.js";

const outcomes = {
  "": "Any", needsYou: "Needs you", verified: "Verified", unverified: "Not verified", merged: "Merged", unmerged: "Unmerged", reverted: "Reverted", failed: "Failed",
};

/** The start of a day on this browser's clock, or of a later one. @param {string} day Such as 2025-03-01. @param {number} later */
function midnight(day, later) {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + later);
  return /^\d{4}-/.test(day) ? date.toJSON() ?? undefined : undefined;
}

/** The parameters of tasks/list that the address asks for, or undefined if it asks for all tasks. */
export function taskFilter() {
  const filter = {
    search: parameter("search") || undefined, outcome: parameter("outcome") || undefined, agentId: parameter("agent") || undefined,
    since: midnight(parameter("from"), 0), until: midnight(parameter("to"), 1),
  };
  return Object.values(filter).some(Boolean) ? filter : undefined;
}

/** @param {() => void} changed @param {string} [agent] The name of the agent whose tasks are shown. */
export function drawFilters(changed, agent) {
  /** @param {Event} event */
  function onchange(event) {
    const { name, value } = /** @type {HTMLInputElement} */ (event.target);
    setParameters({ [name]: value });
    changed();
    refresh();
  }
  const day = (/** @type {string} */ name) => h("input", { name, type: "date", value: parameter(name), onchange });
  return h("div.filters", { role: "search" },
    field("Search", searchBox("Words or id", changed, 200)),
    field("Outcome", h("select", { name: "outcome", onchange },
      Object.entries(outcomes).map(([value, words]) => h("option", { value, selected: value === parameter("outcome") }, words)))),
    field("From", day("from")),
    field("To", day("to")),
    taskFilter() && h("p", {}, agent && ["The tasks of ", h("strong", {}, agent), ". "], h("a", { href: "#/tasks" }, "Show all tasks")));
}
