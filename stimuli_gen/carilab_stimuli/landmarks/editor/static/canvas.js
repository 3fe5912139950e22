// Drawing the marks over the photo.

import { byId, svgElement } from "./dom.js";
import { shownPoints, state } from "./state.js";
import { onPhoto, visibleBox } from "./view.js";

const dot = ([cx, cy], kind, size) => svgElement("circle", { cx, cy, r: onPhoto(size), class: kind });

export function renderCanvas() {
  const { face, selected, eyes, box, bare, failure } = state;
  const points = shownPoints();
  const lines = points.length ? face.lines : [];
  const { x, y, width, height } = visibleBox();
  const svg = byId("canvas");
  svg.setAttribute("viewBox", [x, y, width, height].join(" "));
  svg.classList.toggle("picking", eyes !== null);
  svg.classList.toggle("bare", bare);

  const size = onPhoto(1) < 0.6 ? 3.5 : 2.5;
  const isUnsaved = (point, index) => failure && String(point) !== String(face.points[index]);
  function mark(point, index) {
    const kind = isUnsaved(point, index) ? "point unsaved" : "point";
    return selected.includes(index) ? dot(point, `${kind} selected`, size + 1) : dot(point, kind, size);
  }
  byId("marks").replaceChildren(
    ...lines.map((line) => svgElement("polyline", { points: line.map((index) => points[index]).join(" ") })),
    ...points.map(mark).sort((a, b) => a.classList.length - b.classList.length), // Special ones on top.
    ...(eyes ?? []).map((eye) => dot(eye, "eye", 5)),
    ...(box ? [svgElement("rect", box)] : []),
  );
}
