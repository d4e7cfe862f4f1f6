// A Petri net with its marking, for the job page and the editor.

import { useConnecting } from "gleaner/graph/connecting.js";
import { itemAttributes } from "gleaner/graph/focus.js";
import {
  arcId,
  describeArc,
  layOut,
  PLACE_RADIUS,
  placeId,
  structureOf,
  transitionId,
} from "gleaner/graph/net-layout.js";
import { ArcShape, PlaceShape, TransitionShape } from "gleaner/graph/net-shapes.js";
import Viewport from "gleaner/graph/viewport.js";
import { html } from "gleaner/ui.js";
import { useMemo } from "preact/hooks";

/** The layout runs on the page's thread, where a tangled net of this size takes a second or two. */
const NODES_MAX = 200;
const ARCS_MAX = 300;

/**
 * Ids are `place:NAME`, `transition:NAME` and `arc:KIND:PLACE:TRANSITION`.
 * @typedef {object} Props
 * @property {import("gleaner/graph/net-layout.js").Net} net
 * @property {Record<string, number> | null} [marking] By place. Without it, the initial marking is drawn.
 * @property {Record<string, import("gleaner/graph/net-shapes.js").Mark>} [marks] By id.
 * @property {string | null} [selected]
 * @property {(id: string | null) => void} [onSelect] Gets null for Escape, and for a click on the background.
 * @property {(from: string, to: string) => void} [onConnect]
 */

/** @param {Props} props */
export default function NetView(props) {
  const [nodes, arcs] = [props.net.places.length + props.net.transitions.length, props.net.arcs.length];
  if (nodes <= NODES_MAX && arcs <= ARCS_MAX) return html`<${Drawing} ...${props} />`;
  return html`<p class="diagram-refusal" role="status">
    This net is too large to draw: it has ${nodes} places and transitions and ${arcs} arcs, and the limits
    are ${NODES_MAX} and ${ARCS_MAX}. <code>gleaner flow draw</code> writes a picture of it to a file.
  </p>`;
}

/** @param {Props} props */
function Drawing({ net, marking, marks = {}, selected, onSelect, onConnect }) {
  const layout = useMemo(() => layOut(net), [structureOf(net)]);
  const { draft, finish, cancel, nodeAttributes, handleAttributes } = useConnecting(onConnect);
  const boxOf = (/** @type {string} */ id) =>
    /** @type {import("gleaner/graph/net-layout.js").Box} */ (layout.boxes.get(id));

  /** @param {string} id @param {string} kind @param {string} description @param {() => void} select @param {unknown} shape */
  function item(id, kind, description, select, shape, attributes = {}) {
    const label = marks[id]?.text ? `${description}: ${marks[id].text}` : description;
    return html`<g key=${id} class="net-item ${kind}" data-tone=${marks[id]?.tone}
      ...${itemAttributes(id, label, id === selected, select)} ...${attributes}><title>${label}</title>${shape}</g>`;
  }

  /** @param {string} id @param {string} description @param {number} handleX @param {unknown} shape */
  function node(id, description, handleX, shape) {
    const handle = onConnect && html`<circle class="net-handle" cx=${handleX} r="6" ...${handleAttributes(id)} />`;
    const kind = `net-node net-${id.split(":")[0]} ${draft?.from === id ? "connecting" : ""}`;
    const select = () => (draft ? finish(draft.from, id) : onSelect?.(id));
    const transform = `translate(${boxOf(id).x} ${boxOf(id).y})`;
    return item(id, kind, description, select, [shape, handle], { transform, ...nodeAttributes(id) });
  }

  const places = net.places.map((place) => {
    const id = placeId(place.name);
    const tokens = marking ? (Object.hasOwn(marking, place.name) ? marking[place.name] : 0) : place.tokens;
    const shape = html`<${PlaceShape} place=${place} flowsDown=${layout.flowsDown} tokens=${tokens} mark=${marks[id]} />`;
    return node(id, `Place ${place.name}, ${tokens} ${tokens === 1 ? "token" : "tokens"}`, PLACE_RADIUS, shape);
  });
  const transitions = net.transitions.map((transition) => {
    const id = transitionId(transition.name);
    const shape = html`<${TransitionShape} transition=${transition} flowsDown=${layout.flowsDown} box=${boxOf(id)} mark=${marks[id]} />`;
    return node(id, `Transition ${transition.name}`, boxOf(id).width / 2, shape);
  });
  const arcs = net.arcs.map((arc) => {
    const [id, points] = [arcId(arc), layout.lines.get(arcId(arc))];
    const shape = points && html`<${ArcShape} arc=${arc} points=${points} mark=${marks[id]} />`;
    return shape && item(id, "net-arc", `Arc, ${describeArc(arc)}`, () => onSelect?.(id), shape);
  });
  const origin = draft && layout.boxes.get(draft.from);

  return html`<div class="net-view">
    <${Viewport} label="Net" size=${layout} onBackground=${() => (draft ? cancel() : onSelect?.(null))}>
      ${arcs}${places}${transitions}
      ${origin && draft?.pointer && html`<path class="net-draft" d="M${origin.x},${origin.y} L${draft.pointer.x},${draft.pointer.y}" />`}
    <//>
    <p class="net-prompt" role="status">
      ${draft && !draft.pointer && "Move to the arc's other end and press Enter. Escape cancels."}
    </p>
  </div>`;
}
