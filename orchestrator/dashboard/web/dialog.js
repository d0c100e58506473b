// Forms that ask before something is done, and notices of how it went.

import { byId, h, paint, refresh } from "./dom.js";
import { actionButton, uncover, watchMoves } from "./guard.js";

/** How many milliseconds a notice stays if it offers to undo something. */
const timeToUndo = 20_000;

/** @param {string} message @param {() => Promise<unknown>} [undo] */
export function notify(message, undo) {
  const notice = document.createElement("p");
  const remove = () => watchMoves(() => notice.remove());
  paint(notice, [h("span.grow", {}, message), undo && actionButton("Undo", () => (remove(), attempt(undo)))]);
  watchMoves(() => byId("notices").append(notice));
  setTimeout(remove, undo ? timeToUndo : 4000 + 40 * message.length);
}

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof TypeError || error instanceof DOMException ? "the daemon is not answering" : /** @type {Error} */ (error).message);

/** Does something that needs no form. @param {() => Promise<unknown>} work */
export const attempt = (work) => work().catch((error) => notify(reasonOf(error))).finally(refresh);

/** @param {string} name @param {Shape} control @param {string} [hint] */
export const field = (name, control, hint) => h("label.field", {}, h("span", {}, name), control, hint && h("small.muted", {}, hint));

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/** Counts the forms that were opened or closed, so that a late answer can tell that its form has gone. */
let turn = 0;

export function closeDialog() {
  turn++;
  if (!dialog.open) return;
  dialog.close();
  uncover();
}

/** @typedef {{title: string, verb: string, danger?: boolean, body: Content, back?: () => void, submit: (values: Record<string, string>) => Promise<unknown>}} Form */

/** Shows a form that must first be loaded, unless the person has gone elsewhere by then. @param {() => Promise<Form>} load */
export function loadAndAsk(load) {
  const own = turn;
  return attempt(async () => {
    const form = await load();
    if (own === turn) ask(form);
  });
}

/** Shows a form. If submit fails, the form stays, with the reason and all that was typed. @param {Form} form */
export function ask({ title, verb, danger, body, back = closeDialog, submit }) {
  const own = ++turn;
  /** @param {boolean} busy @param {string} [problem] */
  const draw = (busy, problem) =>
    paint(dialog, h("form", { onsubmit },
      h("h2", { id: "dialog-title" }, title),
      body,
      problem && h("p.notice.bad", { role: "alert", mounted: (notice) => notice.scrollIntoView({ block: "nearest" }) }, problem),
      h("div.actions", {},
        h("button", { type: "button", onclick: back }, "Back"),
        actionButton(verb, () => {}, danger ? "danger" : "primary", { type: "submit", disabled: busy }))));

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const values = new FormData(/** @type {HTMLFormElement} */ (event.target));
    draw(true);
    try {
      await submit(Object.fromEntries([...values].map(([name, value]) => [name, String(value).trim()])));
      if (own === turn) closeDialog();
    } catch (error) {
      if (own === turn && dialog.open) draw(false, reasonOf(error));
      else notify(reasonOf(error));
    }
    refresh();
  }

  watchMoves(() => {
    dialog.replaceChildren();
    draw(false);
    if (!dialog.open) dialog.showModal();
  });
}
