// Finding and making elements. Text is always set as text.

export const byId = (id) => document.getElementById(id);

export const html = (tag, textContent, properties = {}) =>
  Object.assign(document.createElement(tag), { textContent }, properties);

export function svgElement(tag, attributes) {
  const node = document.createElementNS(byId("canvas").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** A screen reader would read the same text out again if it were set anew. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
