// Starting from one of the manual's nets.

import { start } from "gleaner/editor/files.js";
import { useLive } from "gleaner/live.js";
import { Button, html, Loaded } from "gleaner/ui.js";

/** @param {{ session: import("gleaner/editor/session.js").Session, onChosen?: () => void }} props */
export function Examples({ session, onChosen }) {
  const examples = useLive("/api/nets/examples");
  const choice = (/** @type {Schema<"NetExample">} */ { title, net }) =>
    html`<${Button} onClick=${() => start(session, net).then(onChosen)}>${title}<//>`;
  return html`<div class="row editor-examples"><${Loaded} from=${examples}>
    ${(/** @type {Schema<"NetExample">[]} */ examples) => examples.map(choice)}
  <//></div>`;
}
