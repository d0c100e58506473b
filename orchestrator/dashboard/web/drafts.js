// Text that is typed and not yet sent. It is kept for this tab, so it outlives a change of view and a reload.

import { h } from "./dom.js";

/** @param {string} key */
export const draft = (key) => sessionStorage.getItem(key) ?? "";

/** @param {string} key */
export const dropDraft = (key) => sessionStorage.removeItem(key);

export const dropAllDrafts = () => sessionStorage.clear();

/** @param {string} key @param {Props} props */
export const draftBox = (key, props) =>
  h("textarea", {
    ...props, key,
    mounted: (box) => (/** @type {HTMLTextAreaElement} */ (box).value = draft(key)),
    oninput: (event) => sessionStorage.setItem(key, /** @type {HTMLTextAreaElement} */ (event.target).value),
  });
