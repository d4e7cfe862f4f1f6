// One task, beside the job.

import { isReport } from "gleaner/api.js";
import { count, duration } from "gleaner/format.js";
import { every, useFollowing } from "gleaner/job/following.js";
import { Log } from "gleaner/job/log.js";
import { Badge, Button, Card, CopyLine, html, Loaded } from "gleaner/ui.js";
import { useRef } from "preact/hooks";

/** @param {{ total: number, onOpen: (number: number) => void }} props */
export function TaskFinder({ total, onOpen }) {
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  const submit = (event) => {
    event.preventDefault();
    onOpen(Number(new FormData(event.currentTarget).get("number")));
  };
  if (total === 0) return null;
  return html`<form class="row job-finder" onSubmit=${submit}>
    <input name="number" type="number" min="1" max=${total} required aria-label="Task number" placeholder="Task number" />
    <${Button} type="submit">Show task<//>
  </form>`;
}

/** @param {{ job: Schema<"JobStatus">, number: number, onSelect: (number: number) => void, onClose: () => void }} props */
export function TaskPanel({ job, number, onSelect, onClose }) {
  // Only a retry changes a task that has ended.
  const hasEnded = useRef(false);
  const topics = job.state === "running" && !hasEnded.current ? ["tick"] : [];
  const task = useFollowing(`/api/jobs/${job.id}/tasks/${number}`, every(job, Infinity), topics);
  hasEnded.current = ["finished", "failed"].includes(task.data?.state);
  /** The buttons stay enabled at either end, since a disabled one would lose the focus. @param {number} step */
  const stepper = (step) => {
    const isPossible = number + step >= 1 && number + step <= job.tasks.total;
    return { kind: "quiet", "aria-disabled": !isPossible, onClick: () => isPossible && onSelect(number + step) };
  };
  const actions = html`<${Button} icon="left" label="Previous task" ...${stepper(-1)} />
    <${Button} icon="right" label="Next task" ...${stepper(1)} />
    <${Button} kind="quiet" icon="cross" label="Close" onClick=${onClose} />`;
  return html`<${Card} title="Task ${number}" actions=${actions}>${
    isReport && task.error
      ? html`<p class="empty">A report holds only some of a job's tasks, and task ${number} is not among them.</p>`
      : html`<${Loaded} from=${task}>${(/** @type {Schema<"TaskDetails">} */ task) => html`<${Task} job=${job.id} task=${task} />`}<//>`
  }<//>`;
}

/** @param {{ job: number, task: Schema<"TaskDetails"> }} props */
function Task({ job, task }) {
  const { state, cause, kind, worker, seconds, exit_status, attempts, command, parameters } = task;
  const facts = {
    State: html`<${Badge} state=${state} />`,
    Cause: cause,
    Transition: kind,
    Worker: worker,
    Time: seconds == null ? null : duration(seconds),
    "Exit status": exit_status,
    Attempts: attempts > 0 ? count(attempts) : null,
  };
  return html`<div class="stack">
    <dl class="facts">${Object.entries(facts).map(([name, value]) => value != null && html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>
    ${command && html`<div class="job-log"><h3>Command</h3><${CopyLine} text=${command} /></div>`}
    ${
      parameters.length > 0 &&
      html`<div class="job-log"><h3>Parameters</h3>
        <dl class="facts job-pairs">${parameters.map(({ name, value }) => html`<dt>${name}</dt><dd><code>${value}</code></dd>`)}</dl>
      </div>`
    }
    ${kind && command && !task.stdout && task.stderr && html`<p class="muted">Its standard output is the job's data, and is not kept as a log.</p>`}
    <${Log} job=${job} task=${task} stream="stdout" />
    <${Log} job=${job} task=${task} stream="stderr" />
  </div>`;
}
