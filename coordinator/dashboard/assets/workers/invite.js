// Making an invite, with the options of `gleaner invite`.

import { send } from "gleaner/api.js";
import { CopyLine, Dialog, Field, html } from "gleaner/ui.js";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const KINDS = {
  worker: "PCs, which run tasks",
  submitter: "Submitters, who run their own jobs",
  admin: "Admins, who also manage the grid",
  relay: "A relay, which carries an office's PCs",
  no_secret: "PCs set up by Group Policy, which await approval",
};

/** @typedef {keyof typeof KINDS} Kind */

/** @param {{ onClose: () => void }} props */
export function InviteDialog({ onClose }) {
  const [kind, setKind] = useState(/** @type {Kind} */ ("worker"));
  const [invite, setInvite] = useState("");
  /** @param {FormData} form */
  const make = async (form) => {
    const text = (/** @type {string} */ field) => String(form.get(field) ?? "").trim() || undefined;
    const [addresses, relays] = ["addresses", "relays"].map((field) => text(field)?.split(/[\s,]+/));
    const secret = { role: kind, uses: Number(text("uses")), expires: text("expires"), name: text("name") };
    const options = kind === "no_secret" ? { no_secret: true } : { ...secret, release_key: text("release_key") };
    setInvite((await send("POST", "/api/invites", { ...options, addresses, relays })).invite);
    return false;
  };
  return html`<${Dialog} title=${invite ? "The invite is ready" : "Invite"} action=${invite ? undefined : "Make the invite"}
    onSubmit=${make} onClose=${onClose}>
    ${invite ? html`<${Made} kind=${kind} invite=${invite} />` : html`<${Options} kind=${kind} setKind=${setKind} />`}
  <//>`;
}

/** @param {{ kind: Kind, setKind: (kind: string) => void }} props */
function Options({ kind, setKind }) {
  return html`<${Field} label="For">
      <select value=${kind} onChange=${(/** @type {{ currentTarget: HTMLSelectElement }} */ event) => setKind(event.currentTarget.value)}>
        ${Object.entries(KINDS).map(([kind, label]) => html`<option value=${kind}>${label}</option>`)}
      </select>
    <//>
    ${
      kind !== "no_secret" &&
      html`<div class="invite-limits">
        <${Field} label="Uses"><input name="uses" type="number" min="1" max="1000000" required defaultValue="1" /><//>
        <${Field} label="Good for" hint="Such as 12h or 30d"><input name="expires" required defaultValue="7d" /><//>
        <${Field} label="Name"><input name="name" autocomplete="off" placeholder="Their own" /><//>
      </div>`
    }
    <${Field} label="Address" hint="Only if they reach the coordinator under another name, as through NAT.">
      <input name="addresses" placeholder="HOST[:PORT]" />
    <//>
    ${
      !["submitter", "admin"].includes(kind) &&
      html`<${Field} label="Relays" hint="Each is tried in turn, and then the coordinator.">
        <input name="relays" placeholder="None" />
      <//>`
    }
    ${
      kind === "worker" &&
      html`<${Field} label="Release key" hint="Without one, the PCs do not update themselves.">
        <input name="release_key" placeholder="What gleaner release key prints" />
      <//>`
    }`;
}

/** @param {{ kind: Kind, invite: string }} props */
function Made({ kind, invite }) {
  const lines = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => lines.current?.querySelector("button")?.focus(), []);
  const [advice, text] = {
    worker: ["On each PC, run:", `gleaner-client join ${invite}`],
    submitter: ["They run:", `gleaner login ${invite}`],
    admin: ["They run:", `gleaner login ${invite}`],
    relay: ["On the relay's machine, run:", `gleaner relay --data relay ${invite}`],
    no_secret: ["Put these in each PC's settings, and approve the PCs as they ask to join:", invite],
  }[kind];
  return html`<div ref=${lines} class="stack">
    <p>${advice}</p>
    <${CopyLine} text=${text} />
    ${kind === "worker" && html`<p class="muted">The Windows installer takes the same invite as <code>INVITE="…"</code>.</p>`}
    ${kind !== "no_secret" && html`<p class="muted">It is shown only now, and whoever has it can join.</p>`}
  </div>`;
}
