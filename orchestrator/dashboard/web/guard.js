// Buttons that act at once. One that has only just come under the pointer takes no click, which was aimed at what was there before.

import { h } from "./dom.js";

/** How many milliseconds a button must have stood still. That is longer than a slow double click. */
const settling = 800;

/** @type {WeakMap<EventTarget, number>} */
const movedAt = new WeakMap();

const guarded = () => [...document.querySelectorAll("[data-guarded]")];

/** @param {Element} element */
function placeOf(element) {
  const { x, y } = element.getBoundingClientRect();
  return `${Math.round(x)} ${Math.round(y)}`;
}

/** Makes a change to the page, and notes the guarded buttons that it adds or moves. @param {() => void} change */
export function watchMoves(change) {
  const before = new Map(guarded().map((button) => [button, placeOf(button)]));
  change();
  for (const button of guarded()) {
    if (before.get(button) !== placeOf(button)) movedAt.set(button, performance.now());
  }
}

/** Counts every guarded button as new, once what covered them has gone. */
export const uncover = () => guarded().forEach((button) => movedAt.set(button, performance.now()));

/**
 * @param {string} words
 * @param {() => unknown} act
 * @param {string} [kind] primary or danger
 * @param {Props} [props]
 */
export function actionButton(words, act, kind, props) {
  /** @param {Event} event */
  function onclick(event) {
    const byPointer = /** @type {MouseEvent} */ (event).detail > 0; // a key goes to the focus, which no other button inherits
    const button = /** @type {HTMLElement} */ (event.currentTarget);
    if (!byPointer || performance.now() - (movedAt.get(button) ?? -Infinity) >= settling) return act();
    event.preventDefault();
    button.animate({ opacity: [0.3, 1] }, 400); // to show that the click was not taken
  }
  return h("button", { type: "button", key: words, class: kind, "data-guarded": true, onclick, ...props }, words);
}
