// The period of the report, which is the parameter "since" of the address: a time ago such as 12h or 7d, or a date and time.

import { parameter, setParameters } from "./address.js";
import { h, refresh } from "./dom.js";

const presets = { "": "Latest stretch of work", "12h": "Last 12 hours", "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days" };

/** @type {Record<string, number>} */
const milliseconds = { m: 60_000, h: 3_600_000, d: 86_400_000 };

/** When the period begins, or undefined if the address names no time. */
export function periodStart() {
  const since = parameter("since");
  const [, amount, unit] = /^(\d{1,4})([mhd])$/.exec(since) ?? [];
  if (unit) return new Date(Date.now() - Number(amount) * milliseconds[unit]).toJSON();
  return /^\d{4}-\d\d-\d\d(T|$)/.test(since) ? new Date(since.includes("T") ? since : `${since}T00:00`).toJSON() ?? undefined : undefined;
}

/** As an input for a date and time has it. @param {string} time */
const localTime = (time) => new Date(Date.parse(time) - new Date(time).getTimezoneOffset() * 60_000).toJSON().slice(0, 16);

/** @param {string} time @param {boolean} [withDay] */
const clock = (time, withDay = true) =>
  new Date(time).toLocaleString(undefined, { ...(withDay && { weekday: "short", day: "numeric", month: "short" }), hour: "numeric", minute: "2-digit" });

/** @param {WorkReport} report */
export function describePeriod({ since, until, totals }) {
  if (totals.tasks === 0) return `No task since ${clock(since)}`;
  return `From ${clock(since)} to ${clock(until, new Date(since).toDateString() !== new Date(until).toDateString())}`;
}

/** @param {WorkReport} report */
export function drawPeriodChoice(report) {
  const [since, start] = [parameter("since"), periodStart()];
  const custom = start !== undefined && !Object.hasOwn(presets, since);
  /** @param {Event} event */
  function onchange(event) {
    const { name, value } = /** @type {HTMLInputElement} */ (event.target);
    if (name === "since" && !value) return; // it is half typed
    setParameters({ since: value === "custom" ? localTime(report.since) : value });
    refresh();
  }
  return [
    h("select", { name: "period", "aria-label": "Period", onchange },
      Object.entries(presets).map(([value, words]) => h("option", { value, selected: value === since }, words)),
      h("option", { value: "custom", selected: custom }, "Since a time…")),
    custom && h("input", { name: "since", type: "datetime-local", "aria-label": "Since", onchange, mounted: (box) => (/** @type {HTMLInputElement} */ (box).value = localTime(start)) }),
    since && !start && h("span.muted", {}, `“${since}” is not a time.`),
  ];
}
