// How a grid with no PCs gets its first.

import { send } from "gleaner/api.js";
import { Button, Card, CopyLine, html } from "gleaner/ui.js";
import { useState } from "preact/hooks";

/** @param {{ isAdmin: boolean }} props */
export function FirstPc({ isAdmin }) {
  const [invite, setInvite] = useState("");
  if (!isAdmin) {
    return html`<${Card} title="No PC has joined yet"><p>An administrator can invite some.</p><//>`;
  }
  const make = async () => setInvite((await send("POST", "/api/invites", {})).invite);
  return html`<${Card} title="Add your first PC"><ol class="first-pc">
    <li>
      <h3>Make an invite</h3>
      <p class="muted">It is good for one PC and for 7 days. <a href="#/workers">Workers</a> makes one for a whole office.</p>
      <${Button} kind=${invite ? undefined : "primary"} icon="plus" onClick=${make}>${invite ? "Make another" : "Make an invite"}<//>
    </li>
    <li aria-live="polite">
      <h3>Join from the PC</h3>
      <p class="muted">Install Gleaner's client there, and give it the invite.</p>
      ${invite ? html`<${CopyLine} text="gleaner-client join ${invite}" />` : html`<pre>gleaner-client join INVITE</pre>`}
    </li>
    <li>
      <h3>Leave it to work</h3>
      <p class="muted">It appears here at once, and works whenever its owner is away. Without the service, start it by hand:</p>
      <${CopyLine} text="gleaner-client run" />
    </li>
  </ol><//>`;
}
