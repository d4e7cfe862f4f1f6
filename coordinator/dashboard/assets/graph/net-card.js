// The card of a workflow or MapReduce job: its net or one of its sub-nets, with the live marking.

import { count, counted } from "gleaner/format.js";
import NetDetails from "gleaner/graph/net-details.js";
import { transitionId } from "gleaner/graph/net-layout.js";
import NetView from "gleaner/graph/net-view.js";
import { GLYPHS } from "gleaner/graph/states.js";
import { Card, html, Notice } from "gleaner/ui.js";
import { useState } from "preact/hooks";

/** @typedef {Schema<"LiveNet">} LiveNet */

/** @param {{ nets: LiveNet[], leftOut: number } & import("gleaner/graph/job-graph.js").Selection} props */
export default function NetCard({ nets, leftOut, selected, onSelect }) {
  const [{ shown, item }, choose] = useState({ shown: 0, item: /** @type {string | null} */ (null) });
  const open = (/** @type {number} */ shown) => choose({ shown, item: null });
  const net = nets[shown];
  if (!net)
    return html`<${Card} title="Net"><${Notice}>This net has too many places and transitions to follow here.<//><//>`;

  const chooser = html`<select aria-label="Net shown" value=${shown}
    onChange=${(/** @type {{ currentTarget: HTMLSelectElement }} */ event) => open(Number(event.currentTarget.value))}>
    ${nets.map(({ path, file }, index) => html`<option value=${index}>${index ? `Sub-net of ${path.join(" / ")}` : file}</option>`)}
  </select>`;
  const marking = Object.fromEntries(net.picture.places.map(({ name }, index) => [name, net.places[index].tokens]));
  return html`<${Card} title="Net" actions=${nets.length > 1 && chooser}>
    <${NetView} key=${shown} net=${net.picture} marking=${marking} marks=${marksOf(net)} selected=${item}
      onSelect=${(/** @type {string | null} */ item) => choose({ shown, item })} />
    <${NetDetails} net=${net} item=${item} selected=${selected} onSelect=${onSelect} onOpen=${open}>
      ${shown > 0 && `This adds up the ${counted(net.instances, "instance")} of ${net.file} under way. `}
      Select a place for its tokens, or a transition for its tasks. A firing holds its tokens until it has finished.
      ${leftOut > 0 && ` The job is too large to follow whole, so ${counted(leftOut, "sub-net")} cannot be shown.`}
    <//>
  <//>`;
}

/** @param {LiveNet} net */
function marksOf({ picture, transitions }) {
  const marks = transitions.map(({ firings }, index) => [
    transitionId(picture.transitions[index].name),
    markOf(firings),
  ]);
  return Object.fromEntries(marks);
}

/** @param {Schema<"StateCounts">} firings @returns {import("gleaner/graph/net-shapes.js").Mark | undefined} */
function markOf({ planned, created, started, finished, failed, cancelled }) {
  // Each of these firings holds tokens that are in no place.
  const open = Object.entries({ failed, running: started, waiting: planned + created, cancelled });
  const words = open.filter(([, amount]) => amount > 0).map(([state, amount]) => `${count(amount)} ${state}`);
  if (words.length === 0) return finished ? { tone: "done", text: count(finished) } : undefined;
  if (finished) words.push(`${GLYPHS.finished} ${count(finished)}`);
  return { tone: failed ? "error" : started ? "active" : "waiting", text: words.join(" · ") };
}
