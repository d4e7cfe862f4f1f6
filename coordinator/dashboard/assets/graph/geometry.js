// Measuring text and drawing lines, for nets and DAGs alike.

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ width: number, height: number }} Size */

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** @param {string} text @param {string} style A weight and a size, such as "600 13px". */
export function textWidth(text, style) {
  ruler.font = `${style} ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

/** @param {string} text @param {number} charactersMax */
export function shortened(text, charactersMax) {
  const characters = [...text.replace(/\s+/g, " ")];
  return characters.length > charactersMax
    ? `${characters.slice(0, charactersMax - 1).join("")}…`
    : characters.join("");
}

/** A curve from the first point to the last, which the others only attract. @param {Point[]} points */
export function smoothPath(points) {
  const inner = points.slice(1, -1);
  const bends = inner.map((point, index) => {
    const next = points[index + 2];
    const end = index + 1 === inner.length ? next : between(point, next);
    return `Q${point.x},${point.y} ${end.x},${end.y}`;
  });
  return `M${points[0].x},${points[0].y} ${bends.join(" ") || `L${points[1].x},${points[1].y}`}`;
}

/** A point on that curve, about halfway along it. @param {Point[]} points */
export function middleOf(points) {
  const [before, bend, after] = points.slice((points.length >> 1) - 1);
  return between(bend, between(between(before, bend), between(bend, after)));
}

/** The corners of an arrowhead, for a polygon. @param {Point} from @param {Point} tip */
export function arrowhead(from, tip) {
  const base = towards(tip, from, 9);
  const [across, down] = [(tip.y - base.y) * 0.42, (base.x - tip.x) * 0.42];
  return `${tip.x},${tip.y} ${base.x + across},${base.y + down} ${base.x - across},${base.y - down}`;
}

/** @param {Point} from @param {Point} to @param {number} distance */
function towards(from, to, distance) {
  const share = distance / (Math.hypot(to.x - from.x, to.y - from.y) || 1);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

/** @param {Point} one @param {Point} other */
function between(one, other) {
  return { x: (one.x + other.x) / 2, y: (one.y + other.y) / 2 };
}
