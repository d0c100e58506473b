// The chart of what each day has cost.

import { h } from "./dom.js";
import { compact, cost, count, dollars, tokens } from "./format.js";

/** Dollars a day, or tokens if no runtime has told a cost. @param {Day[]} days @param {Usage} total */
export function drawSpending(days, total) {
  const priced = days.some((d) => d.usage.usd);
  const values = days.map((d) => (priced ? d.usage.usd ?? 0 : tokens(d.usage)));
  const most = Math.max(...values);
  const inAll = cost(total) && h("p.muted.more", {}, `In all: ${cost(total)}, ${compact(tokens(total))} tokens.`, total.unknown && " Some runtimes reported no cost.");
  if (most === 0) return [h("p.muted", {}, `No agent has reported any usage in ${count(days.length, "day")}.`), inAll];

  const words = priced ? dollars : (/** @type {number} */ n) => `${compact(n)} tokens`;
  const date = (/** @type {Day} */ d) => new Date(`${d.day}T12:00`).toLocaleDateString(undefined, { month: "short", day: "numeric" });
  const [top, floor, slot] = [20, 130, 100 / days.length];
  return [
    h("svg.chart", { height: 150, role: "img", "aria-label": days.map((d, i) => `${date(d)}: ${words(values[i])}`).join(", ") },
      h("line.guide", { x2: "100%", y1: top, y2: top }),
      h("text", { y: top - 6 }, words(most)),
      values.map((value, i) => {
        const height = Math.max(value ? 3 : 1, ((floor - top) * value) / most);
        return h("rect", { class: i === days.length - 1 ? "today" : "", x: `${(i + 0.15) * slot}%`, width: `${0.7 * slot}%`, y: floor - height, height, rx: 2 },
          h("title", {}, `${date(days[i])}: ${words(value)}`));
      }),
      h("text", { y: 147 }, date(days[0])),
      h("text", { x: "100%", y: 147, "text-anchor": "end" }, "Today")),
    inAll,
  ];
}
