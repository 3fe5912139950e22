// Points are [x, y] in the photo's pixels, and lines are lists of their indices.

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export function bounds(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

export const contains = (box, [x, y]) =>
  x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;

export const shifted = (points, indices, [dx, dy]) =>
  points.map(([x, y], index) => (indices.includes(index) ? [x + dx, y + dy] : [x, y]));

function nearest(items, distanceTo, reach) {
  let best;
  for (const item of items) {
    const away = distanceTo(item);
    if (away < reach) [best, reach] = [item, away];
  }
  return best;
}

/** The point within `reach`. Of points on one spot, a selected one wins. */
export const pointAt = (points, place, reach, selected) =>
  nearest([...selected, ...points.keys()], (index) => distance(points[index], place), reach);

function distanceToSegment(place, a, b) {
  const [dx, dy] = [b[0] - a[0], b[1] - a[1]];
  const along = ((place[0] - a[0]) * dx + (place[1] - a[1]) * dy) / (dx * dx + dy * dy || 1);
  const share = Math.min(1, Math.max(0, along));
  return distance(place, [a[0] + share * dx, a[1] + share * dy]);
}

export function lineAt(points, lines, place, reach) {
  const distanceTo = (line) =>
    Math.min(...line.slice(1).map((end, i) => distanceToSegment(place, points[line[i]], points[end])));
  return nearest(lines, distanceTo, reach);
}

function joined(lines, start) {
  const indices = new Set(start);
  for (const index of indices) {
    for (const line of lines) if (line.includes(index)) line.forEach((other) => indices.add(other));
  }
  return [...indices];
}

/**
 * The lines that meet `line`, and what they surround: an eye takes its iris. Around the face the jaw, ears,
 * hair and neck all meet, so there it is the jaw, or the line alone.
 */
export function featureOf(points, { lines, jaw }, line) {
  if (line.filter((index) => jaw.includes(index)).length > line.length / 2) return jaw;
  const boundsOf = (indices) => bounds(indices.map((index) => points[index]));
  const outline = joined(lines, line);
  const box = boundsOf(outline);
  if (box.width > bounds(points).width / 2) return [...new Set(line)];
  const surrounded = [...points.keys()]
    .filter((index) => contains(box, points[index]))
    .map((index) => joined(lines, [index]))
    .filter((part) => {
      const { x, y, width, height } = boundsOf(part);
      return width < box.width && contains(box, [x + width / 2, y + height / 2]);
    });
  return [...new Set([...outline, ...surrounded.flat()])];
}
