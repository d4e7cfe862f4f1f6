// The edits that the toolbar, the picture, the inspector and the keys share.

import { arcId, placeId, transitionId } from "gleaner/graph/net-layout.js";

/** @typedef {import("gleaner/editor/session.js").Session} Session */
/** @typedef {Schema<"WrittenArc">} Arc */
/** @typedef {"place" | "transition"} NodeKind */

export const ID_OF = { place: placeId, transition: transitionId };

/** Several written arcs can be one in the picture. @param {Arc} arc */
export const idOfArc = ({ key, place, transition }) =>
  arcId({ kind: key === "give_each" ? "give" : key, place, transition });

export const kindOf = (/** @type {string} */ id) => /** @type {NodeKind | "arc"} */ (id.slice(0, id.indexOf(":")));
export const nameOf = (/** @type {string} */ id) => id.slice(id.indexOf(":") + 1);

/** @param {Session} session @param {string} id */
export const nodeOf = ({ outline }, id) =>
  outline?.[kindOf(id) === "place" ? "places" : "transitions"].find(
    ({ name }) => kindOf(id) !== "arc" && name === nameOf(id),
  );

/** @param {Session} session @param {string} id */
export const arcsOf = ({ outline }, id) =>
  outline?.arcs.filter((arc) => [idOfArc(arc), placeId(arc.place), transitionId(arc.transition)].includes(id)) ?? [];

/** @param {Session} session @param {NodeKind} kind */
export async function add(session, kind) {
  let name = "";
  const edits = () => {
    let number = 1;
    while (nodeOf(session, ID_OF[kind](kind + number))) number += 1;
    name = kind + number;
    return [{ op: /** @type {const} */ (`add_${kind}`), name }];
  };
  await session.edit(edits, () => session.select(ID_OF[kind](name)));
  focusInspector();
}

/** @param {Session} session @param {string} id */
export async function remove(session, id) {
  const kind = kindOf(id);
  /** @type {() => Schema<"NetEdit">[]} */
  const edits = () =>
    kind === "arc"
      ? arcsOf(session, id).map((arc) => ({ op: "disconnect", arc }))
      : [{ op: `remove_${kind}`, name: nameOf(id) }];
  await session.edit(edits, () => session.select(null));
  focusNet();
}

/** @param {Session} session @param {string} from @param {string} to */
export async function connect(session, from, to) {
  if (kindOf(from) === kindOf(to)) throw new Error("An arc joins a place and a transition.");
  const isTake = kindOf(from) === "place";
  const [place, transition] = (isTake ? [from, to] : [to, from]).map(nameOf);
  /** @type {Arc} */
  const arc = { key: isTake ? "take" : "give", place, transition };
  await session.edit(
    () => [{ op: "connect", arc }],
    () => session.select(idOfArc(arc)),
  );
}

/** Once the page has been drawn again. */
export function focusInspector() {
  setTimeout(() => {
    const first = document.querySelector(".editor-inspector .card-body :is(input, select)");
    if (first instanceof HTMLElement) first.focus();
    if (first instanceof HTMLInputElement) first.select();
  });
}

/** On the selected item, if there is one. */
export function focusNet() {
  setTimeout(() => {
    const item = document.querySelector(".editor-net [data-item][aria-pressed=true]");
    /** @type {SVGElement | null} */ (item ?? document.querySelector(".editor-net svg[tabindex]"))?.focus();
  });
}
