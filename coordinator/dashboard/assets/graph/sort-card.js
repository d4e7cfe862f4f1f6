// The card of a sort: its tasks, or its tiers if the tasks are too many.

import { counted } from "gleaner/format.js";
import DagView, { describe as describeTask } from "gleaner/graph/dag-view.js";
import { added, Tally } from "gleaner/graph/states.js";
import TierView, { describe as describeBand } from "gleaner/graph/tier-view.js";
import { Card, html } from "gleaner/ui.js";
import { useState } from "preact/hooks";

/** @typedef {{ dag: Schema<"SortDag"> } & import("gleaner/graph/job-graph.js").Selection} Props */

/** @param {Props} props */
export default function SortCard(props) {
  const { bands, tasks } = props.dag;
  return html`<${Card} title=${bands.some(({ step }) => step === "merge") ? "Merge DAG" : "Sort DAG"}
    actions=${html`<${Tally} counts=${added(bands.map((band) => band.tasks))} />`}>
    <${tasks.length ? Tasks : Tiers} ...${props} />
  <//>`;
}

/** @param {Props} props */
function Tasks({ dag, selected, onSelect }) {
  // The rest of the page knows nothing of a task that the bag never made.
  const [unmade, setUnmade] = useState(/** @type {number | null} */ (null));
  const select = (/** @type {Schema<"DagTask"> | null} */ task) => {
    const isUnmade = task?.state === "planned" || task?.state === "cancelled";
    setUnmade(isUnmade ? task.number : null);
    onSelect?.(task && !isUnmade ? task.number : null);
  };
  const task = dag.tasks.find(({ number }) => number === (selected ?? unmade));
  const sources = task?.after.length ? `. It reads from tasks ${task.after.join(" and ")}` : "";
  return html`<${DagView} dag=${dag} selected=${task?.number} onSelect=${select} />
    <p class="graph-caption" role="status">${task ? `${describeTask(task, dag)}${sources}.` : explain(dag)}</p>`;
}

/** @param {Props} props */
function Tiers({ dag }) {
  const [selected, setSelected] = useState(/** @type {number | null} */ (null));
  const overview = `There are too many tasks to draw, so each bar counts those of one or more tiers. ${dag.shuffled_chunks ? explain(dag) : ""}`;
  return html`<${TierView} dag=${dag} selected=${selected} onSelect=${setSelected} />
    <p class="graph-caption" role="status">${selected === null ? overview : `${describeBand(dag.bands[selected])}.`}</p>`;
}

/** @param {Schema<"SortDag">} dag */
function explain({ bands, shuffled_chunks }) {
  if (shuffled_chunks) {
    const partitioner = bands.length === 1 ? ", which the submitter partitioned while uploading" : "";
    return `Each sort reads its bucket from ${counted(shuffled_chunks, "chunk")}${partitioner}.`;
  }
  return bands.length === 1
    ? "One task sorts the whole input."
    : "Each task is named by its blocks. A merge leaves the lower half of the records in its first block.";
}
