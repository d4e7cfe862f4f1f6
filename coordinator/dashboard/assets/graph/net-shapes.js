// How a place, a transition and an arc are drawn.

import { arrowhead, middleOf, shortened, smoothPath, textWidth } from "gleaner/graph/geometry.js";
import { LINE_HEIGHT, PLACE_RADIUS, placeLines, transitionLines } from "gleaner/graph/net-layout.js";
import { html } from "gleaner/ui.js";

/** @typedef {import("gleaner/graph/net-layout.js").Box} Box */
/** @typedef {{ tone: "error" | "warning" | "trace" | "active" | "waiting" | "done", text?: string }} Mark */

const GLYPHS = { error: "✕", warning: "!", trace: "→", active: "▸", waiting: "○", done: "✓" };
const BADGE_CHARACTERS_MAX = 22;
/** Where one, two and three tokens lie. More are written as a number. */
// biome-ignore format: a row for each count
const DOTS = [[], [[0, 0]], [[-6, 0], [6, 0]], [[0, -6], [-6, 4.5], [6, 4.5]]];
/** Away from where arrows arrive. */
const badgeSide = (/** @type {boolean} */ flowsDown) => (flowsDown ? 1 : -1);
const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** @param {{ place: import("gleaner/graph/net-layout.js").Place, flowsDown: boolean, tokens: number, mark?: Mark }} props */
export function PlaceShape({ place, flowsDown, tokens, mark }) {
  const lines = placeLines(place);
  const top = flowsDown ? (-lines.length * LINE_HEIGHT) / 2 : PLACE_RADIUS + 4;
  return html`
    <circle class="ring" r=${PLACE_RADIUS + 4} />
    <circle class="body ${place.is_input ? "input" : ""}" r=${PLACE_RADIUS} />
    ${place.is_output && html`<circle class="inner" r=${PLACE_RADIUS - 3.5} />`}
    ${
      DOTS[tokens]?.map(([x, y]) => html`<circle class="token" cx=${x} cy=${y} r="4" />`) ??
      html`<text class="count">${tokens < 10_000 ? tokens : compact.format(tokens)}</text>`
    }
    <g class=${flowsDown ? "beside" : ""}><${Lines} lines=${lines} x=${flowsDown ? PLACE_RADIUS + 8 : 0} top=${top} /></g>
    <${Badge} mark=${mark} x=${0} y=${badgeSide(flowsDown) * (PLACE_RADIUS + 6)} />`;
}

/** @param {{ transition: import("gleaner/graph/net-layout.js").Transition, box: Box, flowsDown: boolean, mark?: Mark }} props */
export function TransitionShape({ transition, box: { width, height }, flowsDown, mark }) {
  const lines = transitionLines(transition);
  return html`
    <rect class="ring" x=${-width / 2 - 4} y=${-height / 2 - 4} width=${width + 8} height=${height + 8} rx="9" />
    <rect class="body ${transition.why_dropped ? "dropped" : ""}" x=${-width / 2} y=${-height / 2}
      width=${width} height=${height} rx="5" />
    <${Lines} lines=${lines} x=${0} top=${(-lines.length * LINE_HEIGHT) / 2} />
    <${Badge} mark=${mark} x=${0} y=${badgeSide(flowsDown) * (height / 2 + 2)} />`;
}

/** @param {{ arc: import("gleaner/graph/net-layout.js").Arc, points: import("gleaner/graph/geometry.js").Point[], mark?: Mark }} props */
export function ArcShape({ arc, points, mark }) {
  const [path, middle] = [smoothPath(points), middleOf(points)];
  return html`
    <path class="ring" d=${path} />
    <path class="line ${arc.kind}" d=${path} />
    ${arc.kind !== "read" && html`<polygon points=${arrowhead(points[points.length - 2], points[points.length - 1])} />`}
    <circle class="grip" cx=${middle.x} cy=${middle.y} r="7" />
    ${arc.weight !== 1 && html`<text class="weight" x=${middle.x} y=${middle.y}>${arc.weight ?? "n"}</text>`}
    <${Badge} mark=${mark?.text && mark} x=${middle.x} y=${middle.y - (arc.weight === 1 ? 0 : 16)} />`;
}

/** @param {{ lines: string[], x: number, top: number }} props */
function Lines({ lines, x, top }) {
  return lines.map(
    (line, index) =>
      html`<text class=${index ? "note" : "name"} x=${x} y=${top + (index + 0.5) * LINE_HEIGHT}>${line}</text>`,
  );
}

/** @param {{ mark?: Mark, x: number, y: number }} props */
function Badge({ mark, x, y }) {
  if (!mark) return null;
  const text = `${GLYPHS[mark.tone]} ${shortened(mark.text ?? "", BADGE_CHARACTERS_MAX)}`.trim();
  const width = textWidth(text, "600 11px") + 12;
  return html`<g class="net-badge" transform="translate(${x} ${y})">
    <rect x=${-width / 2} y="-9" width=${width} height="18" rx="9" /><text>${text}</text>
  </g>`;
}
