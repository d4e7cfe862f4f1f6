// The end of what a task printed.

import { download, isReport } from "gleaner/api.js";
import { bytes } from "gleaner/format.js";
import { Button, html } from "gleaner/ui.js";

const TITLES = { stdout: "Standard output", stderr: "Standard error" };
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's codes for colour and the cursor.
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

/** @param {{ job: number, task: Schema<"TaskDetails">, stream: "stdout" | "stderr", isNamed?: boolean }} props */
export function Log({ job, task, stream, isNamed }) {
  const log = task[stream];
  if (!log) return null;
  const title = isNamed ? `${TITLES[stream]} of task ${task.number}` : TITLES[stream];
  const save = () => download(`/api/jobs/${job}/tasks/${task.number}/${stream}`);
  return html`<div class="job-log">
    <div class="row">
      <h3>${title}</h3>
      <small>${extent(log)}</small>
      ${!isReport && Boolean(log.bytes) && html`<${Button} kind="quiet" icon="download" label="Download ${title.toLowerCase()}" onClick=${save} />`}
    </div>
    ${log.text && html`<div role="region" aria-label=${title} tabindex="0"><pre>${plain(log.text)}</pre></div>`}
  </div>`;
}

/** @param {Schema<"LogEnd">} log */
function extent({ text, bytes: size, is_cut }) {
  if (size == null) return text ? (is_cut ? "the end, so far" : "so far") : "nothing yet";
  return size === 0 ? "empty" : `${is_cut ? "the end of " : ""}${bytes(size)}`;
}

/** As a terminal would leave it: a progress bar shows only its last state. @param {string} text */
function plain(text) {
  const lines = text.replace(TERMINAL_CODES, "").trimEnd().split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}
