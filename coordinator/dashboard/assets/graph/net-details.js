// What is known of the selected place, transition or arc of a running net.

import { count, counted } from "gleaner/format.js";
import { arcId, describeArc, placeId, transitionId } from "gleaner/graph/net-layout.js";
import { Glyph, Tally, totalOf } from "gleaner/graph/states.js";
import { Button, html } from "gleaner/ui.js";

/** @typedef {import("gleaner/graph/job-graph.js").Selection & { onOpen: (net: number) => void }} Actions */

/** With no item, it shows its children. @param {{ net: Schema<"LiveNet">, item: string | null, children: Children } & Actions} props */
export default function NetDetails({ net: { picture, places, transitions }, item, children, ...actions }) {
  const place = picture.places.findIndex(({ name }) => placeId(name) === item);
  const transition = picture.transitions.findIndex(({ name }) => transitionId(name) === item);
  const arc = picture.arcs.find((arc) => arcId(arc) === item);
  if (place >= 0) return html`<${PlaceDetails} ...${picture.places[place]} ...${places[place]} />`;
  if (transition >= 0) {
    return html`<${TransitionDetails} ...${picture.transitions[transition]} ...${transitions[transition]} ...${actions} />`;
  }
  const amount = typeof arc?.weight === "number" ? counted(arc.weight, "token") : "a computed number of tokens";
  return html`<p class="graph-caption">${arc ? `${describeArc(arc)}: ${amount} each time that it fires.` : children}</p>`;
}

/** @param {Schema<"PlacePicture"> & Schema<"LivePlace">} props */
function PlaceDetails({ name, type, tokens, samples }) {
  const further = tokens - samples.length;
  return html`<dl class="facts net-details" aria-label="Place ${name}">
    <dt>Place</dt><dd><strong>${name}</strong></dd>
    <dt>Holds</dt><dd>${type === "token" ? counted(tokens, "plain token") : `${counted(tokens, "token")} of type ${type}`}</dd>
    ${
      samples.length > 0 &&
      html`<dt>Oldest</dt>
      <dd class="row">${samples.map((sample) => html`<code>${sample}</code>`)}${further > 0 && `and ${count(further)} more`}</dd>`
    }
  </dl>`;
}

/** @param {Schema<"TransitionPicture"> & Schema<"LiveTransition"> & Actions} props */
function TransitionDetails({ name, label, guard, why_dropped, firings, tasks, sub_net, selected, onSelect, onOpen }) {
  const taskButton = (/** @type {Schema<"TransitionTask">} */ { number, state }) =>
    html`<${Button} key=${number} label="Task ${number}, ${state}" aria-pressed=${number === selected}
      onClick=${() => onSelect?.(number)}><${Glyph} state=${state} />${number}<//>`;
  const opener = typeof sub_net === "number" && html`<${Button} onClick=${() => onOpen(sub_net)}>Show its sub-net<//>`;
  return html`<dl class="facts net-details" aria-label="Transition ${name}">
    <dt>Transition</dt><dd><strong>${name}</strong></dd>
    ${label && html`<dt>Runs</dt><dd class="row"><code>${label}</code>${opener}</dd>`}
    ${guard && html`<dt>Guard</dt><dd><code>${guard}</code></dd>`}
    <dt>Firings</dt>
    <dd>${why_dropped ? `It can never fire: ${why_dropped}` : totalOf(firings) ? html`<${Tally} counts=${firings} />` : "None"}</dd>
    ${tasks.length > 0 && html`<dt>Latest tasks</dt><dd class="row">${tasks.map(taskButton)}</dd>`}
  </dl>`;
}
