// A sort's DAG, task by task.

import { HEADING_HEIGHT, layOut, NODE } from "gleaner/graph/dag-layout.js";
import { itemAttributes } from "gleaner/graph/focus.js";
import { smoothPath } from "gleaner/graph/geometry.js";
import { Shuffle } from "gleaner/graph/shuffle.js";
import { GLYPHS } from "gleaner/graph/states.js";
import Viewport from "gleaner/graph/viewport.js";
import { html } from "gleaner/ui.js";
import { useMemo } from "preact/hooks";

/** @typedef {Schema<"DagTask">} Task */

/** @param {{ dag: Schema<"SortDag">, selected?: number | null, onSelect: (task: Task | null) => void }} props */
export default function DagView({ dag, selected, onSelect }) {
  const layout = useMemo(() => layOut(dag), [dag.tasks.length]);
  const node = (/** @type {Task} */ task) => {
    const { x, y } = /** @type {import("gleaner/graph/geometry.js").Point} */ (layout.centres.get(task.number));
    const label = describe(task, dag);
    return html`<g key=${task.number} class="dag-task" data-state=${task.state}
      transform="translate(${x - NODE.width / 2} ${y - NODE.height / 2})"
      ...${itemAttributes(`task:${task.number}`, label, task.number === selected, () => onSelect(task))}>
      <title>${label}</title>
      <rect class="ring" x="-3" y="-3" width=${NODE.width + 6} height=${NODE.height + 6} rx="8" />
      <rect class="body" width=${NODE.width} height=${NODE.height} rx="5" />
      <text x=${NODE.width / 2} y=${NODE.height / 2}>${GLYPHS[task.state]} ${task.blocks.join("+")}</text>
    </g>`;
  };
  return html`<${Viewport} label="The sort's tasks" size=${layout} onBackground=${() => onSelect(null)}>
    ${layout.headings.map(({ x, text }) => html`<text class="dag-heading" x=${x} y=${HEADING_HEIGHT / 3}>${text}</text>`)}
    ${layout.edges.map(
      ({ from, to, points }) =>
        html`<path class="dag-edge ${from === selected || to === selected ? "dag-edge-selected" : ""}" d=${smoothPath(points)} />`,
    )}
    ${layout.shuffle && html`<${Shuffle} ...${layout.shuffle} />`}
    ${dag.tasks.map(node)}
  <//>`;
}

/** @param {Task} task @param {Schema<"SortDag">} dag */
export function describe({ number, step, blocks, state }, dag) {
  const noun = step === "partition" ? "chunk" : dag.shuffled_chunks ? "bucket" : "block";
  return `Task ${number}: ${step} ${noun}${blocks.length > 1 ? "s" : ""} ${blocks.join(" and ")}, ${state}`;
}
