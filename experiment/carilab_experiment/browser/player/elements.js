// A study's texts enter the page only through here, and only as text.

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

/** It runs from right to left if most of its words do, as in the window. */
export function written(tag, className, text = "") {
  const made = element(tag, className, text);
  const words = text.match(/\p{L}+/gu) ?? [];
  made.dir = words.filter((word) => RIGHT_TO_LEFT.test(word)).length > words.length / 2 ? "rtl" : "ltr";
  return made;
}

export function card(text) {
  return element("article", "card", ...text.split("\n").map((line) => written("p", "", line)));
}
