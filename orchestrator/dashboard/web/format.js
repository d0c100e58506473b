// How times, sums and others' text are worded.

/** @param {string} id */
export const short = (id) => id.slice(-6);

/** @param {{title?: string, name?: string, description?: string}} task */
export const label = ({ title, name, description = "" }) => title || name || description.trim().split("\n")[0].replace(/^(.{100}).+/, "$1…");

/** @param {{status: string}} work */
export const ended = ({ status }) => ["completed", "failed", "cancelled", "skipped"].includes(status);

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} from @param {string} [to] Now, if it is absent. */
export const span = (from, to) => duration((to ? Date.parse(to) : Date.now()) - Date.parse(from));

/** How long a task's attempts have run. @param {Task} task */
export const took = (task) => (task.duration ? duration(task.duration) : "");

/** Where an attempt's time went, if not all to its work. @param {Times} [times] */
export const parts = ({ setup = 0, work = 0, checks = 0 } = {}) =>
  setup + checks > 0 && `set-up ${duration(setup)}, work ${duration(work)}, checks ${duration(checks)}`;

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  if (seconds < 60) return seconds < 1 ? "<1s" : `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor((seconds % 3600) / 60)}m`;
}

/** Such as "1h 59m". @param {number} n Of the small unit. @param {number} per @param {string} large @param {string} small */
const twoUnits = (n, per, large, small) => `${Math.floor(n / per)}${large}${n % per ? ` ${n % per}${small}` : ""}`;

/** @param {string} time */
export function ago(time) {
  const minutes = (Date.now() - Date.parse(time)) / 60_000;
  const far = Math.abs(minutes);
  if (far < 1) return minutes < -0.1 ? "in a moment" : "just now";
  const whole = minutes < 0 ? Math.ceil(far) : Math.floor(far); // a wait is never shown as shorter than it is
  const amount = whole < 60 ? `${whole}m` : whole < 2880 ? twoUnits(whole, 60, "h", "m") : twoUnits(Math.floor(whole / 60), 24, "d", "h");
  return minutes < 0 ? `in ${amount}` : `${amount} ago`;
}

/** @param {number} usd */
export const dollars = (usd) => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;

/** A cost that is not known is never shown as nothing. @param {Usage} [usage] */
export function cost({ usd = 0, unknown } = {}) {
  if (usd > 0) return dollars(usd) + (unknown ? "+" : "");
  return unknown ? "cost unknown" : "";
}

/** @param {Usage} [usage] */
export const tokens = ({ inputTokens = 0, outputTokens = 0 } = {}) => inputTokens + outputTokens;

/** @param {number} n */
export const compact = (n) => n.toLocaleString("en", { notation: "compact" });

/** A task's cost, with what its running attempt has reported so far. @param {Task} task */
export function costOf({ usage = {}, attempts }) {
  const last = attempts.at(-1);
  return cost({ ...usage, usd: (usage.usd ?? 0) + ((!last?.outcome && last?.usage?.usd) || 0) });
}

/** Drops a terminal's colours from what a program printed. @param {string} text */
export const plain = (text) => text.replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))/g, "");

/** Spells out the characters that would hide or reorder what a person is reviewing. @param {string} text */
export const visible = (text) => text.replace(/[^\P{C}\n\t]/gu, (c) => `\\u${c.codePointAt(0)?.toString(16).padStart(4, "0")}`);
