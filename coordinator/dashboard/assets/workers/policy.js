// Editing the policy that PCs follow.

import { send } from "gleaner/api.js";
import { useLive } from "gleaner/live.js";
import { Button, Card, html, Loaded, Notice, toast } from "gleaner/ui.js";
import { useEffect, useRef, useState } from "preact/hooks";

/** What has been typed, and the policy that it started from. @typedef {{ text: string, base: string }} Draft */
/** @typedef {{ message: string, line?: number, column?: number }} Fault */
/** @typedef {{ draft: Draft | null, setDraft: (draft: Draft | null) => void }} DraftProps */

/** @param {DraftProps} props */
export function PolicyEditor({ draft, setDraft }) {
  const live = useLive("/api/policy", { topics: ["workers"] });
  return html`<${Loaded} from=${live}>${(/** @type {Schema<"PolicyText">} */ { text }) =>
    html`<${Editor} saved=${text.replaceAll("\r\n", "\n")} draft=${draft} setDraft=${setDraft} reload=${live.reload} />`}<//>`;
}

/** @param {DraftProps & { saved: string, reload: () => unknown }} props */
function Editor({ saved, draft, setDraft, reload }) {
  const area = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  const [{ fault, unused }, setVerdict] = useState(/** @type {{ fault?: Fault, unused?: string[] }} */ ({}));
  const text = draft?.text ?? saved;
  const lines = text.split("\n");
  const isChanged = text !== saved;
  useEffect(() => void (isChanged || setDraft(null)), [isChanged]);

  const save = async () => {
    try {
      setVerdict({ unused: (await send("PUT", "/api/policy", { text })).unused_labels });
      setDraft({ text, base: text });
      reload();
      toast("The policy is set");
    } catch (error) {
      const fault = locate(/** @type {Error} */ (error).message);
      setVerdict({ fault });
      if (!fault.line) return;
      const offset = lines
        .slice(0, fault.line - 1)
        .reduce((sum, line) => sum + line.length + 1, (fault.column ?? 1) - 1);
      area.current?.setSelectionRange(offset, offset);
      area.current?.focus();
    }
  };
  const discard = () => {
    setDraft(null);
    setVerdict({});
  };
  /** @param {KeyboardEvent} event */
  const saveByKey = (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.key !== "s") return;
    event.preventDefault();
    save();
  };
  const actions = html`<span class="muted">${isChanged ? "Not saved" : "Connected PCs follow it at once"}</span>
    <${Button} disabled=${!isChanged} onClick=${discard}>Discard<//>
    <${Button} kind="primary" disabled=${!isChanged} onClick=${save}>Save<//>`;
  return html`<${Card} title="Policy" actions=${actions}><div class="stack">
    ${fault && html`<${Notice} tone="error">${fault.line && html`<b>Line ${fault.line}: </b>`}${fault.message}<//>`}
    ${!!unused?.length && html`<${Notice} tone="warning">No worker has these labels at present: ${unused.join(", ")}<//>`}
    ${
      isChanged &&
      draft?.base !== saved &&
      draft?.base !== text &&
      html`<${Notice} tone="warning">Someone has set another policy meanwhile. Save replaces it, and Discard shows it.<//>`
    }
    <p class="muted">PCs follow it at once. The coordinator's own cores do not, but can be drained.</p>
    <div class="policy-editor"><div>
      <div class="policy-lines" aria-hidden="true">${lines.map(
        (_, place) => html`<span class=${place + 1 === fault?.line ? "faulty" : ""}>${place + 1}</span>`,
      )}</div>
      <textarea ref=${area} aria-label="The policy, in TOML" aria-invalid=${!!fault} wrap="off" spellcheck=${false}
        rows=${lines.length + 1} value=${text} onKeyDown=${saveByKey}
        onInput=${(/** @type {{ currentTarget: HTMLTextAreaElement }} */ event) => setDraft({ text: event.currentTarget.value, base: draft?.base ?? saved })} />
    </div></div>
  </div><//>`;
}

/** @param {string} error @returns {Fault} */
function locate(error) {
  const [, line, column, message] = error.match(/^the policy:(\d+):(\d+): (.*)/is) ?? [];
  return message ? { message, line: Number(line), column: Number(column) } : { message: error };
}
