// How large the pictures can be. One size serves a whole sitting, so that one number describes it.

import { element } from "./elements.js";
import { columnsOf, drawScreen, picturesAtOnce } from "./view.js";

function roomIn(screen, study, size) {
  const { root } = drawScreen(screen, study, () => element("div", "picture"), size);
  root.classList.add("measured");
  root.style.width = `${size[0]}px`;
  document.body.append(root);
  const columns = columnsOf(screen, size);
  const gaps = (columns - 1) * parseFloat(getComputedStyle(root.querySelector(".pictures")).columnGap);
  const across = (root.querySelector(".stage").clientWidth - gaps) / columns / study.aspect;
  const down = (size[1] - root.offsetHeight) / Math.ceil(picturesAtOnce(screen) / columns);
  root.remove();
  return Math.min(across, down) - 1;
}

/** The greatest height, in the page's pixels, at which every screen's pictures fit a page of `size`. */
export function largestPicture(study, size) {
  return Math.floor(Math.min(...study.samples.map((screen) => roomIn(screen, study, size))));
}

export function setPictureHeight(height, aspect) {
  document.body.style.setProperty("--picture-height", `${height}px`);
  document.body.style.setProperty("--picture-width", `${height * aspect}px`);
}
