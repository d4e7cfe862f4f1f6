// What users act on.

import { html } from "gleaner/ui/html.js";
import { Icon } from "gleaner/ui/icon.js";
import { toast } from "gleaner/ui/toast.js";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** @import { IconName } from "gleaner/ui/icon.js" */
/** @typedef {"primary" | "danger" | "quiet"} Kind */

/**
 * While a promise from `onClick` is pending it takes no further click, and if that fails it says why.
 * With an icon alone, `label` names it.
 * @param {{ kind?: Kind, icon?: IconName, label?: string, onClick?: (event: MouseEvent) => unknown,
 *   children?: Children, [other: string]: unknown }} props
 */
export function Button({ kind, icon, label, onClick, children, ...other }) {
  const [isBusy, setBusy] = useState(false);
  /** @param {MouseEvent} event */
  const click = (event) => {
    const outcome = isBusy || onClick?.(event);
    if (!(outcome instanceof Promise)) return;
    setBusy(true);
    outcome.catch((error) => toast(error.message, "error")).finally(() => setBusy(false));
  };
  return html`<button type="button" class="button ${kind ?? ""}" aria-label=${label} title=${label} aria-busy=${isBusy}
    onClick=${click} ...${other}>${icon && html`<${Icon} name=${icon} />`}${children}</button>`;
}

/**
 * A modal form, shown for as long as it is rendered. With `action`, Enter or that button calls `onSubmit`, whose failure
 * is shown in place. Afterwards it calls `onClose`, unless `onSubmit` gave false.
 * @param {{ title: string, action?: string, kind?: Kind, wide?: boolean, onSubmit?: (form: FormData) => unknown,
 *   onClose: () => void, children?: Children }} props
 */
export function Dialog({ title, action, kind = "primary", wide, onSubmit, onClose, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const [{ isBusy, error }, setProgress] = useState({ isBusy: false, error: "" });
  useLayoutEffect(() => dialog.current?.showModal(), []);
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  const submit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    setProgress({ isBusy: true, error: "" });
    try {
      if ((await onSubmit?.(new FormData(event.currentTarget))) !== false) dialog.current?.close();
      setProgress({ isBusy: false, error: "" });
    } catch (error) {
      setProgress({ isBusy: false, error: /** @type {Error} */ (error).message });
    }
  };
  return html`<dialog ref=${dialog} class="dialog ${wide ? "wide" : ""}" aria-label=${title} onClose=${onClose}>
    <form class="stack" onSubmit=${submit}>
      <h2>${title}</h2>
      ${children}
      ${error && html`<p class="notice error" role="alert">${error}</p>`}
      <div class="row end">
        <${Button} onClick=${() => dialog.current?.close()}>${action ? "Back" : "Close"}<//>
        ${action && html`<${Button} type="submit" kind=${kind} aria-busy=${isBusy}>${action}<//>`}
      </div>
    </form>
  </dialog>`;
}

/** Labels the one control that it holds. @param {{ label: string, hint?: Children, children?: Children }} props */
export const Field = ({ label, hint, children }) =>
  html`<div class="field"><label><span>${label}</span>${children}</label>${hint && html`<small>${hint}</small>`}</div>`;

/**
 * One choice of a few, each a value and its label.
 * @template T
 * @param {{ label: string, options: [T, Children][], value: T, onChange: (value: T) => void }} props
 */
export const Tabs = ({ label, options, value, onChange }) =>
  html`<div class="tabs" role="group" aria-label=${label}>${options.map(
    ([own, text]) =>
      html`<button type="button" aria-pressed=${own === value} onClick=${() => onChange(own)}>${text}</button>`,
  )}</div>`;

/** @param {{ text: string }} props */
export function CopyLine({ text }) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied"));
  return html`<div class="copy-line"><code>${text}</code><${Button} kind="quiet" icon="copy" label="Copy" onClick=${copy} /></div>`;
}
