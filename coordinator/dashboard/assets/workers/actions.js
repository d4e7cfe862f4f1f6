// What an admin can do to one worker, or to several.

import { send } from "gleaner/api.js";
import { count, counted } from "gleaner/format.js";
import { Button, Dialog, Field, html, toast } from "gleaner/ui.js";
import { useState } from "preact/hooks";

const NAMES_SHOWN_MAX = 8;

/** @typedef {"approve" | "reject" | "drain" | "resume" | "label" | "revoke"} Action */

/** @type {Record<Action, { label: string, done: string, suits: (worker: Schema<"Worker">) => boolean }>} */
const ACTIONS = {
  approve: { label: "Approve", done: "Approved", suits: ({ state }) => state === "unapproved" },
  reject: { label: "Reject", done: "Rejected", suits: ({ state }) => state === "unapproved" },
  drain: { label: "Drain", done: "Draining", suits: (worker) => isMember(worker) && !worker.draining },
  resume: { label: "Resume", done: "Resumed", suits: (worker) => isMember(worker) && worker.draining },
  label: { label: "Label", done: "Labelled", suits: ({ state }) => state !== "revoked" },
  revoke: { label: "Revoke", done: "Revoked", suits: (worker) => isMember(worker) && worker.name !== "coordinator" },
};

/** @param {Schema<"Worker">} worker */
const isMember = ({ state }) => state !== "unapproved" && state !== "revoked";

/** Each action is offered for those of the workers that it suits. @param {{ workers: Schema<"Worker">[], onDone: () => void }} props */
export function Actions({ workers, onDone }) {
  /** The names are fixed when it is asked, whatever happens to the workers meanwhile. */
  const [asked, ask] = useState(/** @type {{ action: Action, names: string[] } | null} */ (null));
  /** @param {Action} action @param {string[]} names @param {object} [details] */
  const perform = async (action, names, details) => {
    const answer = await send("POST", `/api/worker/${action}`, { workers: names, ...details });
    const clones = action === "revoke" && answer.length ? `. These clones remain workers: ${listed(answer)}` : "";
    toast(`${ACTIONS[action].done} ${subject(names)}${clones}`);
    onDone();
  };
  const buttons = /** @type {Action[]} */ (Object.keys(ACTIONS)).map((action) => {
    const { label, suits } = ACTIONS[action];
    const names = workers.filter(suits).map(({ name }) => name);
    const isFinal = action === "revoke" || action === "reject";
    const click = () => (isFinal || action === "label" ? ask({ action, names }) : perform(action, names));
    return (
      names.length > 0 &&
      html`<${Button} kind=${isFinal ? "danger" : action === "approve" ? "primary" : undefined} onClick=${click}>
        ${label}${names.length < workers.length && ` ${count(names.length)}`}
      <//>`
    );
  });
  const Question = asked?.action === "label" ? LabelDialog : FinalDialog;
  return html`${buttons}${asked && html`<${Question} ...${asked} perform=${perform} onClose=${() => ask(null)} />`}`;
}

/**
 * @typedef {{ action: Action, names: string[], onClose: () => void,
 *   perform: (action: Action, names: string[], details?: object) => Promise<void> }} QuestionProps
 */

/** @param {QuestionProps} props */
function FinalDialog({ action, names, perform, onClose }) {
  const { label } = ACTIONS[action];
  return html`<${Dialog} title="${label} ${subject(names)}?" action=${label} kind="danger" onClose=${onClose}
    onSubmit=${() => perform(action, names)}>
    ${names.length > 1 && html`<p>${listed(names)}</p>`}
    <p>This cannot be undone. A PC is cut off for good, and its tasks go to others. To come back, it needs a new invite.</p>
  <//>`;
}

/** @param {QuestionProps} props */
function LabelDialog({ names, perform, onClose }) {
  /** @param {FormData} form */
  const submit = (form) => {
    const [add, remove] = ["add", "remove"].map((field) =>
      String(form.get(field))
        .split(",")
        .filter((label) => label.trim()),
    );
    if (add.length + remove.length === 0) throw new Error("Give a label to add or to remove.");
    return perform("label", names, { add, remove });
  };
  return html`<${Dialog} title="Label ${subject(names)}" action="Save" onSubmit=${submit} onClose=${onClose}>
    <${Field} label="Add" hint="With commas between. Jobs and the policy name workers by their labels.">
      <input name="add" autocomplete="off" placeholder="lab, floor-2" />
    <//>
    <${Field} label="Remove" hint="Labels in a PC's own settings are removed there."><input name="remove" autocomplete="off" /><//>
  <//>`;
}

/** @param {string[]} names */
const subject = (names) => (names.length === 1 ? names[0] : counted(names.length, "worker"));

/** @param {string[]} names */
function listed(names) {
  const more = names.length - NAMES_SHOWN_MAX;
  return `${names.slice(0, NAMES_SHOWN_MAX).join(", ")}${more > 0 ? ` and ${count(more)} more` : ""}`;
}
