// The TOML, with its line numbers and the lines that matter just now.

import { Card, html } from "gleaner/ui.js";
import { useEffect, useMemo, useRef } from "preact/hooks";

/** @param {{ session: import("gleaner/editor/session.js").Session, selectedLine?: number, faultyLines: number[] }} props */
export function NetText({ session, selectedLine, faultyLines }) {
  const { name, text } = session.work;
  const lines = text.split("\n").length;
  const numbers = useMemo(() => Array.from({ length: lines }, (_, line) => line + 1).join("\n"), [lines]);
  const frame = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    const band = frame.current?.querySelector(".selected");
    if (band instanceof HTMLElement && !frame.current?.contains(document.activeElement)) {
      frame.current?.scrollTo({ top: band.offsetTop - frame.current.clientHeight / 3 });
    }
  }, [selectedLine]);
  /** @param {number} line @param {string} kind */
  const band = (line, kind) => html`<div class="editor-band ${kind}" style=${{ "--line-number": line }} />`;
  return html`<${Card} title=${name} flush><div class="editor-text" ref=${frame}>
    ${selectedLine && band(selectedLine, "selected")}${faultyLines.map((line) => band(line, "faulty"))}
    <pre aria-hidden="true">${numbers}</pre>
    <textarea aria-label="TOML" value=${text} rows=${Math.max(lines + 1, 8)} wrap="off" spellcheck=${false}
      placeholder="Type or paste a net here."
      onInput=${(/** @type {{ currentTarget: HTMLTextAreaElement }} */ event) => session.type(event.currentTarget.value)} />
  </div><//>`;
}

/** Puts the caret there. Both count from 1. @param {number} line @param {number} column */
export function showInText(line, column) {
  const area = /** @type {HTMLTextAreaElement} */ (document.querySelector(".editor-text textarea"));
  const lines = area.value.split("\n");
  const before = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")].join("\n");
  area.setSelectionRange(before.length, before.length);
  area.focus();
}
