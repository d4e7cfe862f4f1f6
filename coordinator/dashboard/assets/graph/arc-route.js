// The points that an arc follows. It meets a node on a side that faces the flow, clear of names and badges.

/** @typedef {import("gleaner/graph/geometry.js").Point} Point */
/** A box has no radius. @typedef {import("gleaner/graph/net-layout.js").Box & { radius: number }} End */
/** @typedef {{ along: "x" | "y", across: "x" | "y", length: "width" | "height", breadth: "width" | "height" }} Axes */

/** An arc runs straight for this long at each end. */
const LEAD = 14;
/** An arc that comes from this far to the side meets its node near the corner. */
const PORT_SPREAD = 60;
/** @type {Record<"LR" | "TB", Axes>} */
const AXES = {
  LR: { along: "x", across: "y", length: "width", breadth: "height" },
  TB: { along: "y", across: "x", length: "height", breadth: "width" },
};

/** @param {End} from @param {Point[]} bends @param {End} to @param {"LR" | "TB"} direction */
export function route(from, bends, to, direction) {
  const axes = AXES[direction];
  const points = [...port(from, bends[0], axes), ...bends, ...port(to, bends[bends.length - 1], axes).reverse()];
  // The first and last bends lie between ranks, where there is nothing to swerve around.
  for (const index of [2, points.length - 3]) {
    const middle = points
      .slice(index - 1, index + 2)
      .map((point) => point[axes.across])
      .sort((one, other) => one - other)[1];
    points[index] = { ...points[index], [axes.across]: middle };
  }
  return points;
}

/** Where the arc meets the node, and a point just outside. @param {End} node @param {Point} bend @param {Axes} axes */
function port(node, bend, { along, across, length, breadth }) {
  const room = node.radius ? node.radius * 0.7 : node[breadth] / 2 - 6;
  const offset = room * Math.tanh((bend[across] - node[across]) / PORT_SPREAD);
  const reach = node.radius ? Math.sqrt((node.radius + 1) ** 2 - offset ** 2) : node[length] / 2;
  const side = Math.sign(bend[along] - node[along]);
  const at = (/** @type {number} */ distance) => ({
    [along]: node[along] + side * distance,
    [across]: node[across] + offset,
  });
  return /** @type {Point[]} */ ([at(reach), at(reach + LEAD)]);
}
