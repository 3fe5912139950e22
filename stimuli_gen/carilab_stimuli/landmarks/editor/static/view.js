// The part of the photo that is on the screen.

import { byId } from "./dom.js";
import { bounds, contains } from "./geometry.js";

const EDGE = 30; // A point that is fewer screen pixels from the edge counts as out of view.

const view = { x: 0, y: 0, scale: 1 }; // The centre, and photo pixels per screen pixel.
const screen = () => byId("canvas").getBoundingClientRect();

/** A length on the screen, in the photo's pixels. */
export const onPhoto = (screenPixels) => screenPixels * view.scale;

export function visibleBox(inset = 0) {
  const [width, height] = [screen().width, screen().height].map((side) => onPhoto(side - 2 * inset));
  return { x: view.x - width / 2, y: view.y - height / 2, width, height };
}

export function placeOf(event) {
  const { x, y } = visibleBox();
  return [x + onPhoto(event.clientX - screen().x), y + onPhoto(event.clientY - screen().y)];
}

export function pan(dx, dy) {
  view.x += dx;
  view.y += dy;
}

export function zoom(factor, [x, y] = [view.x, view.y]) {
  const scale = Math.min(50, Math.max(0.02, view.scale / factor));
  pan((x - view.x) * (1 - scale / view.scale), (y - view.y) * (1 - scale / view.scale));
  view.scale = scale;
}

export function frame(points, margin) {
  const { x, y, width, height } = bounds(points);
  const scale = margin * Math.max(width / screen().width, height / screen().height, 0.02);
  Object.assign(view, { x: x + width / 2, y: y + height / 2, scale });
}

/** Centre on the first of `points`, unless one of them is in view. */
export function follow(points) {
  const box = visibleBox(EDGE);
  if (points.length && !points.some((point) => contains(box, point))) [view.x, view.y] = points[0];
}
