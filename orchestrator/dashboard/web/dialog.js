// Forms that ask before something is done, and notices of how it went.

import { byId, h, paint, refresh } from "./dom.js";

/** @param {string} message */
export function notify(message) {
  const notice = byId("notices").appendChild(document.createElement("p"));
  notice.textContent = message;
  setTimeout(() => notice.remove(), 4000 + 40 * message.length);
}

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof TypeError ? "the daemon is not answering" : /** @type {Error} */ (error).message);

/** Does something that needs no form. @param {() => Promise<unknown>} work */
export const attempt = (work) => work().catch((error) => notify(reasonOf(error))).finally(refresh);

/** @param {string} name @param {Shape} control @param {string} [hint] */
export const field = (name, control, hint) => h("label.field", {}, h("span", {}, name), control, hint && h("small.muted", {}, hint));

/**
 * Shows a form. If submit fails, the form stays, with the reason and all that was typed.
 * @param {{title: string, verb: string, danger?: boolean, body: Content, submit: (values: Record<string, string>) => Promise<unknown>}} form
 */
export function ask({ title, verb, danger, body, submit }) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
  /** @param {boolean} busy @param {string} [problem] */
  const draw = (busy, problem) =>
    paint(dialog, h("form", { onsubmit },
      h("h2", { id: "dialog-title" }, title),
      body,
      problem && h("p.notice.bad", { role: "alert" }, problem),
      h("div.actions", {},
        h("button", { type: "button", onclick: () => dialog.close() }, "Back"),
        h("button", { type: "submit", class: danger ? "danger" : "primary", disabled: busy }, verb))));

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const values = new FormData(/** @type {HTMLFormElement} */ (event.target));
    draw(true);
    try {
      await submit(Object.fromEntries([...values].map(([name, value]) => [name, String(value).trim()])));
      dialog.close();
    } catch (error) {
      draw(false, reasonOf(error));
    }
    refresh();
  }

  dialog.replaceChildren();
  draw(false);
  dialog.showModal();
}
