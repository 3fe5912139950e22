// What the mouse does on the photo.

import * as commands from "./commands.js";
import { byId } from "./dom.js";
import { bounds, contains, featureOf, lineAt, pointAt, shifted } from "./geometry.js";
import { canEdit, isBusy, render, shownPoints, state } from "./state.js";
import * as view from "./view.js";

const POINT_REACH = 7;
const LINE_REACH = 5;

const svg = byId("canvas");
let drag = null;

const pointNear = (place) => pointAt(shownPoints(), place, view.onPhoto(POINT_REACH), state.selected);

function marksAt(place) {
  if (!canEdit() || state.bare || !shownPoints().length) return [];
  const point = pointNear(place);
  if (point !== undefined) return state.selected.includes(point) ? state.selected : [point];
  const line = lineAt(shownPoints(), state.face.lines, place, view.onPhoto(LINE_REACH));
  return line ? featureOf(shownPoints(), state.face, line) : [];
}

function selectingBox(start) {
  return {
    move(place) {
      const points = shownPoints();
      state.box = bounds([start, place]);
      state.selected = [...points.keys()].filter((index) => contains(state.box, points[index]));
    },
  };
}

function movingMarks(start, marks) {
  const before = shownPoints();
  state.selected = marks;
  return {
    move: ([x, y]) => (state.dragged = shifted(before, marks, [x - start[0], y - start[1]])),
    end: () => commands.move(state.dragged),
    click: () => (state.selected = [pointNear(start) ?? marks].flat()),
  };
}

/** What a press starts: `move` follows the pointer, and `end` or `click` follows its release. */
function dragFrom(event) {
  const start = view.placeOf(event);
  const panning = { move: ([x, y]) => view.pan(start[0] - x, start[1] - y) };
  if (event.button !== 0 || !canEdit()) return panning;
  if (state.eyes) return { ...panning, click: () => state.eyes?.push(start) === 2 && commands.fit() };
  if (event.shiftKey) return selectingBox(start);
  const marks = marksAt(start);
  return marks.length ? movingMarks(start, marks) : { ...panning, click: () => (state.selected = []) };
}

svg.addEventListener("pointerdown", (event) => {
  if (isBusy() || drag) return;
  svg.setPointerCapture(event.pointerId);
  drag = { ...dragFrom(event), from: event, moved: false };
  state.pressed = true;
  render();
});

svg.addEventListener("pointermove", (event) => {
  if (!drag) {
    svg.classList.toggle("on-mark", marksAt(view.placeOf(event)).length > 0);
    return;
  }
  // A hand trembles while it clicks, which must not move a point.
  drag.moved ||= Math.hypot(event.clientX - drag.from.clientX, event.clientY - drag.from.clientY) > 2;
  if (drag.moved) drag.move(view.placeOf(event));
  render();
});

svg.addEventListener("lostpointercapture", () => {
  const last = drag?.moved ? drag.end : drag?.click;
  state.pressed = false;
  last?.();
  drag = state.box = state.dragged = null;
  render();
});

// Escape gives up a drag. Its button is still down, so the press goes on, but does nothing.
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || !drag) return;
  drag = { from: drag.from, move() {} };
  state.box = state.dragged = null;
  render();
});

svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  view.zoom(Math.exp(-Math.max(-100, Math.min(100, event.deltaY)) / 400), view.placeOf(event));
  render();
});
