// What the user can ask for, by any key, button or click.

import * as disk from "./disk.js";
import { distance, shifted } from "./geometry.js";
import { request } from "./server.js";
import { canAccept, canEdit, firstWaiting, isBusy, render, shownPoints, state } from "./state.js";
import * as view from "./view.js";

// An accepted face stays this long, so that the second press of a double one cannot reach the next.
const LINGER_MS = 400;

/** Nothing else changes the face while `work` runs. Only more of a `repeatable` task may queue behind it. */
function task(work, repeatable = false) {
  return async (...parts) => {
    if (state.pressed || !state.tasks.every((other) => repeatable && other === work)) return;
    state.tasks.push(work);
    state.notice = "";
    render();
    try {
      await work(...parts);
    } catch (error) {
      state.notice = error.message;
    }
    state.tasks.pop();
    render();
  };
}

/** For what is done at once, and only between tasks. */
function step(work) {
  return (...parts) => {
    if (isBusy() || state.pressed || !state.face) return;
    work(...parts);
    render();
  };
}

const selectedPoints = () => state.selected.map((index) => shownPoints()[index]).filter(Boolean);

function showAll() {
  // Faulty points may lie anywhere, so the face is to be seen as well as they.
  const photo = state.eyes || state.face.flag || !shownPoints().length ? [[0, 0], state.face.size] : [];
  view.frame([...photo, ...(state.eyes ? [] : shownPoints())], photo.length ? 1 : 1.12);
}

async function goTo(index) {
  if (!state.faces[index] || !(await disk.open(index))) return;
  state.bare = false;
  showAll();
}

export const open = task(goTo);
export const previous = () => open(state.face?.index - 1);
export const next = () => open(state.face?.index + 1);

export const accept = task(async () => {
  if (!canAccept()) return;
  const lingering = new Promise((resolve) => setTimeout(resolve, LINGER_MS));
  if (!(await disk.change("accept"))) return;
  await lingering;
  const { faces, face } = state;
  const index = faces[face.index + 1] ? face.index + 1 : firstWaiting();
  const but = state.faults.length ? ", except those left out below the list" : "";
  if (index < 0) state.notice = `Every photo is reviewed${but}. Press Finish when you are done.`;
  await goTo(index);
});

/** Make a change, and bring into view what it moved. */
async function watching(change) {
  const before = shownPoints();
  if (!canEdit() || !(await change())) return;
  const after = shownPoints();
  if (after.length !== before.length) showAll();
  else view.follow(after.filter((point, index) => distance(point, before[index]) > 0.01));
}

const travel = task((action) => watching(() => disk.change(action)), true);
const sayNothingToUndo = step(() => {
  state.notice = "Nothing to undo on this photo. To take back an acceptance, return to its photo and undo there.";
});
export const undo = () => (state.face?.canUndo || state.draft || isBusy() ? travel("undo") : sayNothingToUndo());
export const redo = () => travel("redo");

export const askForEyes = step(() => {
  if (!canEdit()) return;
  if (state.face.cannotFit) {
    state.notice = state.face.cannotFit;
    return;
  }
  state.eyes = state.eyes && shownPoints().length ? null : [];
  Object.assign(state, { selected: [], notice: "" });
  showAll();
});

export const fit = task(async () => {
  const fitted = await disk.change("fit", { eyes: state.eyes });
  state.eyes = shownPoints().length ? null : [];
  if (fitted) showAll();
});

export function move(points, repeats) {
  state.notice = "";
  disk.move(points, repeats);
}

export const nudge = step((offset, repeats) => {
  if (!canEdit()) return;
  move(shifted(shownPoints(), state.selected, offset), repeats);
  view.follow(selectedPoints());
});

export const selectNeighbour = step((direction) => {
  const total = shownPoints().length;
  if (total) state.selected = [((state.selected[0] ?? (direction > 0 ? -1 : 0)) + direction + total) % total];
  view.follow(selectedPoints());
});

const zoom = step((factor) => {
  view.zoom(factor, selectedPoints()[0]);
  view.follow(selectedPoints());
});
export const zoomIn = () => zoom(1.5);
export const zoomOut = () => zoom(1 / 1.5);
export const whole = step(showAll);
export const toggleMarks = step(() => (state.bare = !state.bare));
export const cancel = step(() => (state.eyes ? askForEyes() : (state.selected = [])));

export const retry = task(() => state.failure && watching(state.failure.retry));
export const discard = task(disk.discard);
export const load = task(async (file) => canEdit() && disk.change("load", { text: await file.text() }));

export const finish = task(async () => {
  state.finished = await disk.leave(() => request("POST", "finish"));
});
