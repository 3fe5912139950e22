// Words that cover the page. While they stand, no answer is taken and no trial begins.

import { card, element, written } from "./elements.js";

let cover = null;
let uncover = () => {};
let uncovered = Promise.resolve();

/** Show `text`, with a `link` ({href, label}) below it if one is given. `notice(null)` takes it away. */
export function notice(text, link) {
  if (text === null) {
    cover?.remove();
    cover = null;
    uncover();
    return;
  }
  if (!cover) {
    cover = element("div", "notice");
    cover.setAttribute("role", "alert");
    document.body.append(cover);
    uncovered = new Promise((resolve) => (uncover = resolve));
  }
  cover.replaceChildren(card(text));
  if (link) cover.append(Object.assign(written("a", "button", link.label), { href: link.href }));
}

export const isCovered = () => cover !== null;
export const whenUncovered = () => uncovered;
