// Arcs in the inspector: a node's list of them, and the fields of one.

import { arcsOf, focusInspector, idOfArc, kindOf, nameOf } from "gleaner/editor/actions.js";
import { Choice, Entry } from "gleaner/editor/entry.js";
import { Button, html, toast } from "gleaner/ui.js";

/** @typedef {{ session: import("gleaner/editor/session.js").Session, selection: import("gleaner/editor/session.js").Selection }} Props */
/** @typedef {Schema<"WrittenArc">} Arc */

/** @type {Arc["key"][]} */
const KEYS = ["take", "read", "give", "give_each"];
const isInward = (/** @type {string} */ key) => key === "take" || key === "read";

/** @param {Props} props */
export function NodeArcs({ session, selection }) {
  const isPlace = kindOf(selection.id) === "place";
  const others = session.outline?.[isPlace ? "transitions" : "places"] ?? [];

  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  function connect(event) {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [key, other] = [/** @type {Arc["key"]} */ (form.get("key")), String(form.get("other"))];
    const ends = () => (isPlace ? [nameOf(selection.id), other] : [other, nameOf(selection.id)]);
    session
      .edit(() => [{ op: "connect", arc: { key, place: ends()[0], transition: ends()[1] } }])
      .catch((error) => toast(error.message, "error"));
  }

  /** @param {Arc} arc */
  function row(arc) {
    const inspect = () => {
      session.select(idOfArc(arc));
      focusInspector();
    };
    const other = isPlace ? arc.transition : arc.place;
    return html`<li><button type="button" class="editor-link" onClick=${inspect}>
      <span class="muted">${arc.key}</span> ${other}${arc.expression && html` <code class="muted">${arc.expression}</code>`}
    </button><${Button} kind="quiet" icon="cross" label="Disconnect ${arc.key} ${other}"
      onClick=${() => session.edit(() => [{ op: "disconnect", arc }])} /></li>`;
  }

  const arcs = arcsOf(session, selection.id);
  return html`<section class="editor-group"><h3>Arcs</h3>
    ${arcs.length > 0 && html`<ul class="editor-list">${arcs.map(row)}</ul>`}
    ${
      others.length
        ? html`<form class="editor-connect" onSubmit=${connect}>
      <${Choice} label="Kind" name="key" options=${KEYS.map((key) => [key])} />
      <${Choice} label=${isPlace ? "Transition" : "Place"} name="other" options=${others.map(({ name }) => [name])} />
      <${Button} type="submit">Connect<//>
    </form>`
        : html`<p class="muted">Add a ${isPlace ? "transition" : "place"} to connect it to.</p>`
    }
  </section>`;
}

/** @param {Props & { arc: Arc, index: number }} props */
export function ArcFields({ session, selection, arc, index }) {
  // An edit that waits its turn may find the arc with another variable or key.
  const current = () => arcsOf(session, selection.id)[index] ?? arc;

  /** @param {Arc["key"]} key */
  function changeKey(key) {
    const changed = () => ({ ...current(), key, expression: isInward(key) ? current().expression : null });
    session
      .edit(
        () => [
          { op: "disconnect", arc: current() },
          { op: "connect", arc: changed() },
        ],
        () => {
          selection.id = idOfArc({ ...arc, key });
        },
      )
      .catch((error) => toast(error.message, "error"));
  }

  const rename = (/** @type {string} */ to) => session.edit(() => [{ op: "rename_variable", arc: current(), to }]);
  const express = (/** @type {string} */ text) =>
    session.edit(() => [{ op: "set_expression", arc: { ...current(), expression: text.trim() ? text : null } }]);
  const type = session.outline?.picture.places.find(({ name }) => name === arc.place)?.type;
  const isCount = arc.key === "give" && type === "token";
  const [label, placeholder, hint] = isInward(arc.key)
    ? ["Weight", "One token", "A number or an expression. With one, the variable is a list."]
    : isCount
      ? ["Count", "1", "How many plain tokens it gives."]
      : [
          "Expression",
          arc.place,
          arc.key === "give" ? `A value of type ${type}.` : "A list. Each item becomes a token.",
        ];
  const ends = isInward(arc.key) ? [arc.place, arc.transition] : [arc.transition, arc.place];
  return html`<p class="editor-ends"><strong>${ends[0]}</strong> → <strong>${ends[1]}</strong></p>
    <${Entry} label=${label} value=${arc.expression ?? ""} placeholder=${placeholder} hint=${hint} onCommit=${express} />
    ${arc.variable != null && html`<${Entry} label="Variable" value=${arc.variable} onCommit=${rename} />`}
    <${Choice} label="Kind" value=${arc.key} onChange=${changeKey}
      options=${KEYS.filter((key) => isInward(key) === isInward(arc.key)).map((key) => [key])} />`;
}
