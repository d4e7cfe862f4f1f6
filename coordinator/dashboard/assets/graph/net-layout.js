// Where a net's places, transitions and arcs go.

import { Graph, layout } from "dagre";
import { route } from "gleaner/graph/arc-route.js";
import { shortened, textWidth } from "gleaner/graph/geometry.js";

/** @typedef {Schema<"NetPicture">} Net */
/** @typedef {Net["places"][number]} Place */
/** @typedef {Net["transitions"][number]} Transition */
/** @typedef {Net["arcs"][number]} Arc */
/** @typedef {import("gleaner/graph/geometry.js").Point} Point */
/** @typedef {Point & import("gleaner/graph/geometry.js").Size} Box Its point is its centre. */
/** @typedef {{ width: number, height: number, boxes: Map<string, Box>, lines: Map<string, Point[]>, flowsDown: boolean }} NetLayout */

export const PLACE_RADIUS = 19;
export const LINE_HEIGHT = 15;
const NAME_CHARACTERS_MAX = 24;
const NOTE_CHARACTERS_MAX = 18;
/** About what a page has room for. */
const FRAME = { width: 1200, height: 630 };
/** Past this, a second layout would take too long. */
const ARCS_TRIED_TWICE_MAX = 100;

export const placeId = (/** @type {string} */ name) => `place:${name}`;
export const transitionId = (/** @type {string} */ name) => `transition:${name}`;
export const arcId = (/** @type {Arc} */ arc) => `arc:${arc.kind}:${arc.place}:${arc.transition}`;

/** @param {Arc} arc */
export const describeArc = ({ transition, kind, place }) =>
  `${transition} ${kind}s ${kind === "give" ? "to" : "from"} ${place}`;

/** The name, and then what is written under it. @param {Place} place */
export function placeLines({ name, type, is_input, is_output }) {
  const notes = [type !== "token" && type, is_input && "input", is_output && "output"].filter(Boolean).join(" · ");
  return fitted([name, notes]);
}

/** @param {Transition} transition */
export function transitionLines({ name, guard, label, why_dropped }) {
  return fitted([name, guard && `[${guard}]`, label !== name ? label : "", why_dropped && "never fires"]);
}

/** @param {(string | null | undefined)[]} lines */
function fitted(lines) {
  return lines.flatMap((line, index) =>
    line ? [shortened(line, index ? NOTE_CHARACTERS_MAX : NAME_CHARACTERS_MAX)] : [],
  );
}

/** All that a layout depends on, as text that can be compared. @param {Net} net */
export function structureOf({ places, transitions, arcs }) {
  const nodes = [...places, ...transitions].map(({ name }) => name);
  return JSON.stringify([nodes, places.map(placeLines), transitions.map(transitionLines), arcs.map(arcId)]);
}

/** Of the two directions, the one that can be drawn larger. @param {Net} net */
export function layOut(net) {
  const excess = (/** @type {NetLayout} */ { width, height }) => Math.max(width / FRAME.width, height / FRAME.height);
  const rightwards = layOutTowards(net, "LR");
  if (excess(rightwards) <= 1 || net.arcs.length > ARCS_TRIED_TWICE_MAX) return rightwards;
  const downwards = layOutTowards(net, "TB");
  return excess(downwards) < excess(rightwards) ? downwards : rightwards;
}

/** @param {Net} net @param {"LR" | "TB"} rankdir @returns {NetLayout} */
function layOutTowards(net, rankdir) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir, nodesep: 26, edgesep: 16, ranksep: 36, marginx: 14, marginy: 22 });
  for (const place of net.places) {
    // The circle is in the middle, so that arcs meet it, and as much room is left above as the name takes below.
    const lines = placeLines(place);
    const height = 2 * (PLACE_RADIUS + (rankdir === "LR" ? lines.length * LINE_HEIGHT : 0));
    const width =
      rankdir === "LR" ? Math.max(2 * PLACE_RADIUS, widthOf(lines) - 16) : 2 * (PLACE_RADIUS + 8 + widthOf(lines));
    graph.setNode(placeId(place.name), { width, height });
  }
  for (const transition of net.transitions) {
    const lines = transitionLines(transition);
    const size = { width: Math.max(64, widthOf(lines) + 16), height: lines.length * LINE_HEIGHT + 20 };
    graph.setNode(transitionId(transition.name), size);
  }
  const arcs = net.arcs.filter((arc) => endsOf(arc).every((end) => graph.hasNode(end)));
  for (const arc of arcs) graph.setEdge(...endsOf(arc), {}, arcId(arc));
  layout(graph);

  /** @type {Map<string, Box>} */
  const boxes = new Map(graph.nodes().map((id) => [id, graph.node(id)]));
  const lineOf = (/** @type {Arc} */ arc) => {
    const [from, to] = endsOf(arc).map((id) => ({
      ...graph.node(id),
      radius: id === placeId(arc.place) ? PLACE_RADIUS : 0,
    }));
    return route(from, graph.edge(...endsOf(arc), arcId(arc)).points.slice(1, -1), to, rankdir);
  };
  const { width = 0, height = 0 } = boxes.size ? graph.graph() : {};
  return {
    width,
    height,
    flowsDown: rankdir === "TB",
    boxes,
    lines: new Map(arcs.map((arc) => [arcId(arc), lineOf(arc)])),
  };
}

/** @param {Arc} arc @returns {[string, string]} */
function endsOf({ kind, place, transition }) {
  return kind === "give" ? [transitionId(transition), placeId(place)] : [placeId(place), transitionId(transition)];
}

/** @param {string[]} lines */
function widthOf(lines) {
  return Math.max(...lines.map((line, index) => textWidth(line, index === 0 ? "600 13px" : "11px")));
}
