// Where a DAG's tasks go. Tiers run from left to right, each under its heading.

import { Graph, layout } from "dagre";
import { counted } from "gleaner/format.js";
import { SHUFFLE_WIDTH } from "gleaner/graph/shuffle.js";

/** @typedef {Schema<"SortDag">} Dag */
/** @typedef {import("gleaner/graph/geometry.js").Point} Point */
/**
 * @typedef {object} DagLayout
 * @property {number} width
 * @property {number} height
 * @property {Map<number, Point>} centres By the task's number.
 * @property {{ from: number, to: number, points: Point[] }[]} edges
 * @property {{ x: number, text: string }[]} headings
 * @property {import("gleaner/graph/shuffle.js").ShufflePlace} [shuffle]
 */

export const NODE = { width: 60, height: 26 };
export const HEADING_HEIGHT = 34;
const GAP = 8;
const ROWS_MAX = 12;

/** @param {Dag} dag @returns {DagLayout} */
export function layOut(dag) {
  return dag.tasks.some((task) => task.after.length) ? layOutTiers(dag) : layOutShuffle(dag);
}

/** @param {Dag} dag @returns {DagLayout} */
function layOutTiers({ tasks }) {
  const graph = new Graph();
  // The tiers are known, so the quickest ranker will do.
  graph.setGraph({
    rankdir: "LR",
    ranker: "longest-path",
    nodesep: 12,
    edgesep: 10,
    ranksep: 34,
    marginy: HEADING_HEIGHT,
  });
  const tiers = new Map(tasks.map(({ number, tier }) => [number, tier]));
  const lastTier = Math.max(...tiers.values());
  for (const { number, tier, after } of tasks) {
    graph.setNode(`${number}`, { ...NODE });
    for (const from of after) graph.setEdge(`${from}`, `${number}`, { minlen: tier - (tiers.get(from) ?? 0) });
  }
  // That ranker puts every last task in the last tier, unless an unseen node holds it back.
  graph.setNode("end", { width: 0, height: 0 });
  for (const { number, tier } of tasks.filter(({ number }) => !graph.successors(`${number}`)?.length)) {
    graph.setEdge(`${number}`, "end", { minlen: lastTier + 1 - tier, weight: 0 });
  }
  layout(graph);
  if (graph.node(`${tasks[0].number}`).y > graph.node(`${tasks[1].number}`).y) turnOver(graph);

  const centre = (/** @type {number} */ number) => /** @type {Point} */ (graph.node(`${number}`));
  const side = (/** @type {number} */ number, /** @type {number} */ sign) => ({
    x: centre(number).x + (sign * NODE.width) / 2,
    y: centre(number).y,
  });
  const edges = tasks.flatMap(({ number: to, after }) =>
    after.map((from) => {
      const bends = graph.edge(`${from}`, `${to}`).points.slice(1, -1);
      return { from, to, points: [side(from, 1), ...bends, side(to, -1)] };
    }),
  );
  const columns = new Map(tasks.map(({ number, tier }) => [tier, centre(number).x]));
  return {
    width: Math.max(...columns.values()) + NODE.width / 2,
    height: Math.max(...tasks.map(({ number }) => centre(number).y)) + NODE.height,
    centres: new Map(tasks.map(({ number }) => [number, centre(number)])),
    edges,
    headings: [...columns].map(([tier, x]) => ({ x, text: tier ? `Tier ${tier}` : "Sorts" })),
  };
}

/** So that the first block is on top. @param {Graph} graph */
function turnOver(graph) {
  const points = [
    ...graph.nodes().map((id) => graph.node(id)),
    ...graph.edges().flatMap((edge) => graph.edge(edge).points),
  ];
  for (const point of points) point.y = graph.graph().height - point.y;
}

/** With no edges to untangle, each tier is a block of tasks. @param {Dag} dag @returns {DagLayout} */
function layOutShuffle({ tasks, bands, shuffled_chunks }) {
  const tiers = bands.map((band) => tasks.filter((task) => task.tier === band.first_tier));
  const rowsOf = (/** @type {unknown[]} */ tier) =>
    Math.min(Math.ceil(Math.sqrt(tier.length * 1.5)), tier.length, ROWS_MAX);
  const heights = tiers.map((tier) => rowsOf(tier) * (NODE.height + GAP) - GAP);
  const middle = HEADING_HEIGHT + Math.max(...heights) / 2;
  /** @type {DagLayout} */
  const placed = {
    width: 0,
    height: HEADING_HEIGHT + Math.max(...heights) + GAP,
    centres: new Map(),
    edges: [],
    headings: [],
  };
  tiers.forEach((tier, index) => {
    if (shuffled_chunks && index === tiers.length - 1) {
      placed.shuffle = { left: placed.width, middle, leftHeight: heights[index - 1], rightHeight: heights[index] };
      placed.width += SHUFFLE_WIDTH;
    }
    const [rows, left] = [rowsOf(tier), placed.width];
    tier.forEach(({ number }, place) => {
      const x = left + Math.floor(place / rows) * (NODE.width + GAP) + NODE.width / 2;
      placed.centres.set(number, {
        x,
        y: middle - heights[index] / 2 + (place % rows) * (NODE.height + GAP) + NODE.height / 2,
      });
      placed.width = x + NODE.width / 2;
    });
    placed.headings.push({ x: (left + placed.width) / 2, text: counted(tier.length, tier[0].step) });
  });
  return placed;
}
