// The workers, and what they follow: the policy and the rollouts.

import { withQuery } from "gleaner/api.js";
import { Button, html, Tabs } from "gleaner/ui.js";
import { WorkerDetail } from "gleaner/workers/detail.js";
import { InviteDialog } from "gleaner/workers/invite.js";
import { WorkerList } from "gleaner/workers/list.js";
import { PolicyEditor } from "gleaner/workers/policy.js";
import { Rollouts } from "gleaner/workers/rollouts.js";
import { useEffect, useState } from "preact/hooks";

const TABS = [
  ["", "List"],
  ["policy", "Policy"],
  ["rollouts", "Rollouts"],
];

/** @typedef {Partial<Record<"tab" | "search" | "state" | "sort" | "descending" | "page", string>>} View */

/** @param {PageProps} props */
export default function WorkersPage({ me, params: { name } }) {
  const isAdmin = me?.role === "admin";
  const [view, changeView] = useView();
  const [isInviting, setInviting] = useState(false);
  /** It is kept here, so that a look at the list does not lose it. */
  const [draft, setDraft] = useState(/** @type {import("gleaner/workers/policy.js").Draft | null} */ (null));
  if (name) return html`<${WorkerDetail} key=${name} name=${name} isAdmin=${isAdmin} />`;
  const tab = (isAdmin && TABS.find(([tab]) => tab === view.tab)?.[0]) || "";
  return html`<header class="page-head">
      <h1>Workers</h1>
      ${
        isAdmin &&
        html`<div class="row">
          <${Tabs} label="Section" options=${TABS} value=${tab} onChange=${(/** @type {string} */ tab) => changeView({ tab })} />
          <${Button} kind="primary" icon="plus" onClick=${() => setInviting(true)}>Invite<//>
        </div>`
      }
    </header>
    ${tab === "" && html`<${WorkerList} view=${view} changeView=${changeView} isAdmin=${isAdmin} />`}
    ${tab === "policy" && html`<${PolicyEditor} draft=${draft} setDraft=${setDraft} />`}
    ${tab === "rollouts" && html`<${Rollouts} />`}
    ${isInviting && html`<${InviteDialog} onClose=${() => setInviting(false)} />`}`;
}

/** The view is in the URL, for links and for the way back. @returns {[View, (change: View) => void]} */
function useView() {
  const read = () => Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
  const [view, setView] = useState(read);
  useEffect(() => {
    const update = () => setView(read());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  /** @param {View} change */
  const changeView = (change) => {
    history.replaceState(null, "", withQuery("#/workers", { ...read(), ...change }));
    setView(read());
  };
  return [view, changeView];
}
