// Downloading, retrying, cancelling and forgetting a job.

import { download, send } from "gleaner/api.js";
import { counted } from "gleaner/format.js";
import { Button, CopyLine, Dialog, Field, html, toast } from "gleaner/ui.js";
import { useState } from "preact/hooks";

const UNIT_SECONDS = { seconds: 1, minutes: 60, hours: 3600 };

/** @typedef {{ job: Schema<"JobStatus">, onChange: () => void, onClose: () => void }} DialogProps */

/** @param {{ job: Schema<"JobStatus">, details: Schema<"JobDetails">, onChange: () => void }} props */
export function Actions({ job, details, onChange }) {
  const [{ Asking }, ask] = useState(/** @type {{ Asking?: (props: DialogProps) => Children }} */ ({}));
  const [path, isRunning, result] = [`/api/jobs/${job.id}`, job.state === "running", details.download];
  const getResult = () => (result === "too_many_tasks" ? ask({ Asking: Fetch }) : download(`${path}/result`));
  // A dialog says that it has closed a frame later, when the next may be open.
  const close = () => ask((now) => (now.Asking === Asking ? {} : now));
  return html`<div class="row">
    ${
      result !== "nothing" &&
      html`<${Button} kind=${job.state === "finished" ? "primary" : undefined} icon="download" onClick=${getResult}>
        ${result === "partial" ? "Download what has ended" : "Download result"}
      <//>
      ${details.has_table && html`<${Button} icon="download" onClick=${() => download(`${path}/results.csv`)}>results.csv<//>`}`
    }
    ${details.can_retry && !isRunning && html`<${Button} kind="primary" icon="retry" onClick=${() => ask({ Asking: Retry })}>Retry<//>`}
    <${Button} kind="danger" icon=${isRunning ? "ban" : "trash"} onClick=${() => ask({ Asking: isRunning ? Cancel : Forget })}>
      ${isRunning ? "Cancel" : "Forget"}
    <//>
    ${Asking && html`<${Asking} job=${job} onChange=${onChange} onClose=${close} />`}
  </div>`;
}

/** @param {DialogProps} props */
function Cancel({ job, onChange, onClose }) {
  const cancel = () => send("POST", `/api/jobs/${job.id}/cancel`).then(onChange);
  return html`<${Dialog} title="Cancel job ${job.id}?" action="Cancel job" kind="danger" onSubmit=${cancel} onClose=${onClose}>
    <p>Its running tasks are stopped. ${job.result_parts == null ? "Those that have ended keep their results." : "It will have no result."}</p>
  <//>`;
}

/** @param {DialogProps} props */
function Forget({ job, onClose }) {
  const forget = async () => {
    await send("DELETE", `/api/jobs/${job.id}`);
    toast(`Job ${job.id} is forgotten`);
    location.hash = "#/jobs";
  };
  return html`<${Dialog} title="Forget job ${job.id}?" action="Forget job" kind="danger" onSubmit=${forget} onClose=${onClose}>
    <p>This deletes the job, its results and its logs from the coordinator. It cannot be undone.</p>
  <//>`;
}

/** @param {DialogProps} props */
function Retry({ job, onChange, onClose }) {
  /** @param {FormData} form */
  const retry = (form) => {
    const timeout_seconds = form.get("limit") ? Number(form.get("limit")) * Number(form.get("unit")) : null;
    return send("POST", `/api/jobs/${job.id}/retry`, { timeout_seconds }).then(onChange);
  };
  return html`<${Dialog} title="Retry job ${job.id}" action="Retry tasks" onSubmit=${retry} onClose=${onClose}>
    <p>Its failed and unfinished tasks run again. Finished tasks keep their results.</p>
    <div class="job-limit">
      <${Field} label="New limit on each task's time">
        <input name="limit" type="number" min="0" step="any" placeholder="Unchanged" />
      <//>
      <select name="unit" aria-label="Unit">${Object.entries(UNIT_SECONDS).map(
        ([name, seconds]) => html`<option value=${seconds}>${name}</option>`,
      )}</select>
    </div>
    <p class="muted">To mend a script or a shipped file first, use the command line:</p>
    <${CopyLine} text="gleaner job retry ${job.id} --file PATH" />
  <//>`;
}

/** @param {DialogProps} props */
function Fetch({ job, onClose }) {
  return html`<${Dialog} title="Too many tasks for a zip" onClose=${onClose}>
    <p>This command gets the folders of all ${counted(job.tasks.finished + job.tasks.failed, "task")}:</p>
    <${CopyLine} text="gleaner job fetch ${job.id} -o results" />
  <//>`;
}
