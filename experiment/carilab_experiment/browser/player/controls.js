// The kinds of answer. A control has an `element` and `targets`, each with a `key`, an `element`, and an
// `answer()` that is null while there is none to give. It may also have `open()` and `press(keys)`.

import { element, written } from "./elements.js";
import { keyName } from "./keys.js";
import { accepted } from "./typing.js";

const minus = (number) => String(number).replace("-", "−");

function button([key, label], text) {
  return element("button", "button", element("kbd", "", keyName(key, text)), written("span", "", label));
}

function labelled(kind, control, labels, points) {
  const row = element("div", "labels", ...labels.map((label) => written("span", "", label)));
  row.classList.toggle("sparse", labels.length < points.length);
  const whole = element("div", kind, control, row);
  whole.style.setProperty("--points", points.length);
  whole.style.setProperty("--labels", Math.max(labels.length, 2));
  return whole;
}

function buttons({ buttons: all = [], answer, pictures }, { text }) {
  const targets = all.map((one, option) => ({
    key: one[0],
    element: button(one, text),
    answer: () => ({ option }),
  }));
  const isList = all.length > 2 || all.some(([key, label]) => label.length > 24 && /\d/.test(key));
  const kind = `buttons ${isList && !pictures ? "stacked" : ""} ${answer === "key" ? "reminders" : ""}`;
  return { element: element("div", kind, ...targets.map((target) => target.element)), targets };
}

function pictureChoice(screen, { figures }) {
  const targets = figures.map((figure, option) => ({
    key: `${option + 1}`,
    element: figure,
    answer: () => ({ option }),
  }));
  return { element: null, targets };
}

/** The points are keys too, if each is one digit. */
function scale({ scale: { points, labels } }) {
  const byKey = points.every((point) => point.length === 1);
  const targets = points.map((point, option) => ({
    key: byKey ? point : "",
    element: element("button", byKey ? "point keyed" : "point", minus(point)),
    answer: () => ({ option }),
  }));
  const row = element("div", "points", ...targets.map((target) => target.element));
  return { element: labelled("scale", row, labels, points), targets };
}

/** The button that confirms is only outlined for as long as it would do nothing. */
function confirming(screen, text, answer) {
  const target = { key: screen.buttons[0][0], element: button(screen.buttons[0], text), answer };
  const refresh = () => target.element.setAttribute("aria-disabled", answer() === null);
  refresh();
  return { target, refresh };
}

function slider(screen, { text, onSlide }) {
  const { points, labels, start } = screen.scale;
  const last = points.length - 1;
  let [point, isOpen, isHeld] = [null, false, false];
  const rail = element("div", "rail", element("div", "handle"));
  const track = element("div", "track", rail);
  const { target, refresh } = confirming(screen, text, () => (point === null ? null : { option: point }));

  function move(to) {
    point = Math.min(Math.max(to, 0), last);
    track.style.setProperty("--share", point / last);
    track.setAttribute("aria-valuenow", point);
    refresh();
    onSlide(point);
  }

  function follow(event) {
    const { left, width } = rail.getBoundingClientRect();
    if (isHeld) move(Math.round(((event.clientX - left) / width) * last));
  }

  for (const [name, value] of [
    ["role", "slider"],
    ["aria-valuemin", 0],
    ["aria-valuemax", last],
  ]) {
    track.setAttribute(name, value);
  }
  track.addEventListener("pointerdown", (event) => {
    isHeld = isOpen && event.button === 0;
    if (isHeld) track.setPointerCapture(event.pointerId);
    follow(event);
  });
  track.addEventListener("pointermove", follow);
  track.addEventListener("lostpointercapture", () => (isHeld = false));
  if (start !== null) move(start);
  const ends = labels.length ? labels : [points[0], points[last]].map(minus);
  return {
    element: element("div", "confirmed", labelled("slider", track, ends, points), target.element),
    targets: [target],
    open: () => (isOpen = true),
    press(keys) {
      const step = keys.includes("right") - keys.includes("left");
      if (step) move(point === null ? Math.floor((last + (step > 0)) / 2) : point + step);
    },
  };
}

function typing(screen, { text }) {
  const { limits, max_length } = screen.typing;
  const field = element(screen.pictures || limits ? "input" : "textarea", "field");
  // Suggestions would give names away, and a spelling check may send what is typed to its maker.
  const helps = { autocomplete: "off", autocorrect: "off", autocapitalize: "off", spellcheck: "false" };
  const others = {
    dir: "auto",
    maxlength: max_length,
    enterkeyhint: "done",
    "aria-label": screen.message ?? "",
  };
  for (const [name, value] of Object.entries({ ...helps, ...others })) field.setAttribute(name, value);
  if (limits?.[0] >= 0) field.inputMode = "decimal";
  field.readOnly = true;
  const { target, refresh } = confirming(screen, text, () => {
    const typed = accepted(screen.typing, field.value);
    return typed === null ? null : { text: typed };
  });
  field.addEventListener("input", refresh);
  const hint = limits && element("div", "hint", limits.map(minus).join(" … "));
  return {
    element: element("div", "confirmed", element("div", "typing", field, hint), target.element),
    targets: [target],
    open() {
      field.readOnly = false;
      field.focus({ preventScroll: true });
    },
  };
}

const CONTROLS = {
  button: buttons,
  key: buttons,
  none: buttons,
  picture: pictureChoice,
  scale,
  slider,
  typing,
};

/** `parts` has the study's `text`, the screen's `figures`, and `onSlide(point)`. */
export const controlFor = (screen, parts) => CONTROLS[screen.answer](screen, parts);
