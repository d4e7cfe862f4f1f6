// A field that becomes an edit when it is left, or on Enter.

import { Field, html } from "gleaner/ui.js";
import { useRef, useState } from "preact/hooks";

/**
 * A refusal is shown below it, and what was typed stays. Escape puts the value back.
 * @param {{ label: string, value: string, hint?: Children, onCommit: (value: string) => Promise<unknown>,
 *   [other: string]: unknown }} props
 */
export function Entry({ label, value, hint, onCommit, ...other }) {
  const [{ typed, error }, setDraft] = useState(/** @type {{ typed?: string, error?: string }} */ ({}));
  const unsent = useRef(/** @type {string | null} */ (null));

  function commit() {
    const sent = unsent.current;
    unsent.current = null;
    if (sent === null) return;
    if (sent === value) return setDraft({});
    onCommit(sent).then(
      () => unsent.current === null && setDraft({}),
      ({ message }) => setDraft(({ typed }) => ({ typed, error: message })),
    );
  }

  /** @param {KeyboardEvent} event */
  function pressKey(event) {
    const [isCommand, key] = [event.ctrlKey || event.metaKey, event.key.toLowerCase()];
    if ((key === "enter" && (isCommand || !isLong)) || (isCommand && key === "s")) commit();
    if (typed === undefined || !(key === "escape" || (isCommand && ["z", "y"].includes(key)))) return;
    // While it is being typed, these are the field's own.
    event.stopPropagation();
    if (key !== "escape") return;
    unsent.current = null;
    setDraft({});
  }

  /** @param {{ currentTarget: HTMLInputElement }} event */
  function type({ currentTarget }) {
    unsent.current = currentTarget.value;
    setDraft({ typed: currentTarget.value });
  }

  const isLong = value.includes("\n");
  return html`<${Field} label=${label} hint=${error ? html`<span class="editor-refusal" role="alert">${error}</span>` : hint}>
    <${isLong ? "textarea" : "input"} class="editor-code" value=${typed ?? value} aria-invalid=${Boolean(error)}
      rows=${isLong ? 4 : undefined} spellcheck=${false} autocomplete="off"
      onInput=${type} onBlur=${commit} onKeyDown=${pressKey} ...${other} />
  <//>`;
}

/** @param {{ label: string, value?: string, options: string[][], onChange?: (value: string) => void, name?: string }} props */
export const Choice = ({ label, options, onChange, ...other }) => html`<${Field} label=${label}>
  <select onChange=${(/** @type {{ currentTarget: HTMLSelectElement }} */ event) => onChange?.(event.currentTarget.value)}
    ...${other}>${options.map(([value, text = value]) => html`<option key=${value} value=${value}>${text}</option>`)}</select>
<//>`;
