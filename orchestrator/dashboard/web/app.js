// The frame around the views: signing in, routing, and keeping what is shown up to date.

import { newTask } from "./actions.js";
import { path } from "./address.js";
import { agents } from "./agents.js";
import { Refusal, call, hangUp, listen, signIn, signOut, signedIn } from "./api.js";
import { approvals } from "./approvals.js";
import { board } from "./board.js";
import { closeDialog, reasonOf } from "./dialog.js";
import { byId, h, paint } from "./dom.js";
import { dropAllDrafts } from "./drafts.js";
import { watchMoves } from "./guard.js";
import { memory, note } from "./memory.js";
import { button, empty, loading } from "./parts.js";
import { report } from "./report.js";
import { run, runs } from "./runs.js";
import { task } from "./task.js";
import { tools } from "./tools.js";

/** @type {{path: string, name: string, all: () => View, one?: (id: string) => View}[]} */
const sections = [
  { path: "", name: "Report", all: report },
  { path: "tasks", name: "Tasks", all: board, one: task },
  { path: "runs", name: "Runs", all: runs, one: run },
  { path: "approvals", name: "Approvals", all: approvals },
  { path: "agents", name: "Agents", all: agents },
  { path: "memory", name: "Memory", all: memory, one: note },
  { path: "tools", name: "Tools", all: tools },
];

/** The least time between two loads, so that the work done here does not grow with the rate of events. */
const rest = 250;

/** After this many milliseconds without a load the page loads anyway: budgets lapse and daemons freeze with no event. */
const longestRest = 30_000;

/** How many milliseconds the daemon may take over its status before the page says that it is not answering. */
const patience = 4000;

/**
 * What is on the screen. visit counts the views that were opened. outdated says that the view needs loading, and drawn that it has been loaded once.
 * @typedef {{visit: number, section: typeof sections[number], view: View, outdated: boolean, drawn: boolean, problem: string}} Showing
 */

/** @type {Showing} */
let screen = { visit: 0, section: sections[0], view: report(), outdated: true, drawn: false, problem: "" };
/** @type {Status | undefined} */
let status;
let project = "";
let reachable = true;
let busy = false;
let wanted = false;
let timer = { id: 0, due: Infinity };
let endRest = () => {};
let stopWaiting = () => {};
let loadedAt = new Date();
/** @type {number | undefined} When the status was asked for, until it has come. */
let askedAt;
let signOutProblem = "";

async function route() {
  const code = /^#link=(\w+)$/.exec(location.hash)?.[1];
  let problem = "";
  closeDialog();
  if (code) {
    history.replaceState(null, "", "#/");
    paint(byId("app"), h("main.welcome", {}, loading("Signing in…")));
    await signIn(code).catch((error) => (problem = signedIn() ? "" : reasonOf(error)));
  }
  const [, name = "", id] = path().split("/");
  const section = sections.find((s) => s.path === name) ?? sections[0];
  screen = { visit: screen.visit + 1, section, view: id && section.one ? section.one(id) : section.all(), outdated: true, drawn: false, problem };
  draw();
  changed();
  stopWaiting();
  endRest();
}

/** @param {string} [family] That of the event that has come. Without one, anything may have changed. */
function changed(family) {
  screen.outdated ||= !family || (screen.view.follows?.includes(family) ?? true);
  wanted = true;
  if (!busy) void keepLoading();
}

async function keepLoading() {
  for (busy = true; wanted; await takeRest()) {
    wanted = false;
    if (signedIn()) await Promise.race([load(screen), new Promise((left) => (stopWaiting = () => left(null)))]); // a slow view must not hold up the next
    if (!signedIn()) {
      hangUp();
      closeDialog();
      status = undefined;
    }
    draw();
    const again = !reachable ? 1000 : screen.view.poll?.() || (screen.problem || status?.tasks.running ? 3000 : 0); // times and costs grow with no event
    if (again && signedIn() && Date.now() + again < timer.due) {
      clearTimeout(timer.id);
      timer = { id: setTimeout(() => ((timer.due = Infinity), changed()), again), due: Date.now() + again };
    }
  }
  busy = false;
}

/** @returns {Promise<void>} */
const takeRest = () => new Promise((wake) => setTimeout((endRest = wake), screen.drawn ? rest : 0));

async function readStatus() {
  askedAt ??= Date.now();
  try {
    project ||= (await call("system/info")).root;
    return await call("system/status");
  } finally {
    askedAt = undefined;
  }
}

/** @param {Showing} shown */
async function load(shown) {
  let first = false;
  loadedAt = new Date();
  try {
    status = await readStatus();
    reachable = true;
    listen(changed);
    if (!shown.outdated) return;
    shown.outdated = false;
    await shown.view.load(status);
    first = !shown.drawn; // of loads that overlap, only one may move the focus and scroll to the top
    Object.assign(shown, { drawn: true, problem: "" });
  } catch (error) {
    reachable = error instanceof Refusal;
    shown.problem = reachable ? reasonOf(error) : "";
  }
  if (first && shown.drawn && shown === screen) {
    draw();
    scrollTo(0, 0);
    focusHeading();
  }
}

const focusHeading = () => document.querySelector("h1")?.focus({ preventScroll: true });

const draw = () => watchMoves(drawPage);

function drawPage() {
  const frozen = askedAt !== undefined && Date.now() - askedAt > patience;
  const { view, drawn, problem } = screen;
  if (!signedIn()) {
    document.title = "claude-flow";
    paint(byId("app"), h("main.welcome", {},
      h("img", { src: "ui/icon.svg", alt: "", width: 48, height: 48 }),
      h("h1", {}, "claude-flow"),
      problem && h("p.notice.wary", {}, problem),
      empty("This browser is not signed in", "Run this in your project. It opens the dashboard with a link that works once.", "claude-flow ui")));
    return;
  }
  document.title = `${status?.attentionTotal ? `(${status.attentionTotal}) ` : ""}${drawn ? `${view.title()} · ` : ""}claude-flow`;
  paint(byId("app"), [
    h("button.skip", { type: "button", onclick: focusHeading }, "Skip to the content"),
    header(),
    (!reachable || frozen) && h("p.notice.wary.offline", { role: "alert" },
      "The daemon is not answering, so this may be out of date. It resumes when one is back: ", h("code", {}, "claude-flow restart")),
    h("main", { key: screen.visit }, drawn && status
      ? [problem && h("p.notice.bad", { role: "alert" }, problem), view.draw(status)]
      : problem ? h("div.panel", {}, empty("This cannot be shown", problem, h("a.button", { href: "#/" }, "Go to the report"))) : loading()),
    signOutProblem && h("p.notice.bad.unsigned", { role: "alert" }, `Sign-out failed: ${signOutProblem}. This browser is still signed in, so try again.`),
    h("footer", {}, h("span.muted.grow.clipped", {}, project), button("Light or dark", switchTheme), button("Sign out", leave)),
  ]);
}

async function leave() {
  signOutProblem = await signOut().then(() => "", (error) => (signedIn() ? reasonOf(error) : ""));
  if (!signedIn()) dropAllDrafts();
  draw();
  changed();
}

/** Keeps the clocks going, and loads again once the day has changed or much time has passed. */
function tick() {
  const now = new Date();
  if (document.hidden || !signedIn() || screen.visit === 0) return;
  if (now.getDate() !== loadedAt.getDate() || now.getTime() - loadedAt.getTime() > longestRest) changed();
  // Only the status tells a frozen daemon from a view that is slow to load.
  if (busy && askedAt === undefined && now.getTime() - loadedAt.getTime() > patience) readStatus().catch(() => {});
  draw();
}

function header() {
  /** @type {Record<string, number | undefined>} */
  const counts = { "": status?.attentionTotal, approvals: status?.approvals };
  return h("header", {},
    h("a.brand", { href: "#/" }, h("img", { src: "ui/icon.svg", alt: "", width: 24, height: 24 }), h("span.clipped", {}, project.split("/").at(-1) || "claude-flow")),
    h("nav", { "aria-label": "Views" }, sections.map((s) =>
      h("a", { href: `#/${s.path}`, "aria-current": s === screen.section && "page" }, s.name, Boolean(counts[s.path]) && h("span.count", {}, counts[s.path])))),
    button("New task", () => newTask(), "primary"));
}

/** Goes to the theme that the system does not have, and back to following the system. */
function switchTheme() {
  if (localStorage.getItem("theme")) localStorage.removeItem("theme");
  else localStorage.setItem("theme", matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
  applyTheme();
}

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
}

applyTheme();
addEventListener("hashchange", route);
addEventListener("redraw", draw);
addEventListener("refresh", () => changed());
addEventListener("storage", () => changed()); // another tab has signed in or out
document.addEventListener("visibilitychange", tick);
setInterval(tick, 1000);
void route();
