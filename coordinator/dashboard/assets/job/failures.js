// A job's failed tasks by cause, each cause with the log of its first task.

import { count, counted } from "gleaner/format.js";
import { every, useFollowing } from "gleaner/job/following.js";
import { Log } from "gleaner/job/log.js";
import { Card, html, Icon, Loaded } from "gleaner/ui.js";

const REFRESH_SECONDS = 5;
/** Each of a job's first failures shows at once. */
const PROMPT_FAILURES_MAX = 10;

/** @param {{ job: Schema<"JobStatus">, onOpen: (number: number) => void }} props */
export function Failures({ job, onOpen }) {
  const version = `${every(job, REFRESH_SECONDS)} ${Math.min(job.tasks.failed, PROMPT_FAILURES_MAX)}`;
  const failures = useFollowing(`/api/jobs/${job.id}/failures`, version);
  // A built-in job that fails has only its reason.
  if (failures.data?.groups.length === 0 && job.result_parts != null) return null;
  /** @param {Schema<"Failures">} failures */
  const list = ({ groups, with_other_causes }) => html`
    ${groups.map((group, place) => html`<${Group} key=${group.cause} job=${job} group=${group} isFirst=${place === 0} onOpen=${onOpen} />`)}
    ${with_other_causes > 0 && html`<p class="job-note">${count(with_other_causes)} more failed, for these or other causes.</p>`}
    ${
      groups.length + with_other_causes === 0 &&
      html`<p class="job-note">The failed tasks ${job.state === "running" ? "are" : "were"} being tried again.</p>`
    }`;
  return html`<${Card} title="Failures" flush><${Loaded} from=${failures}>${list}<//><//>`;
}

/** @param {{ job: Schema<"JobStatus">, group: Schema<"FailureGroup">, isFirst: boolean, onOpen: (number: number) => void }} props */
function Group({ job, group, isFirst, onOpen }) {
  const { cause, numbers, workers, worker_count, first } = group;
  const places = workers.map(({ worker, count: times }) => (worker_count > 1 ? `${worker} (${count(times)})` : worker));
  const isOnStdout = !first.stderr?.text && first.stdout?.text;
  return html`<details class="job-failure" open=${isFirst}>
    <summary><${Icon} name="right" /><strong>${cause}</strong><span class="badge error">${counted(group.count, "task")}</span></summary>
    <div class="stack">
      <dl class="facts">
        <dt>Tasks</dt>
        <dd class="job-numbers">
          ${numbers.map((number) => html`<button type="button" aria-label="Task ${number}" onClick=${() => onOpen(number)}>${number}</button>`)}
          ${group.count > numbers.length && html`<span class="muted">and ${count(group.count - numbers.length)} more</span>`}
        </dd>
        <dt>Last tried on</dt>
        <dd>${places.join(", ")}${worker_count > workers.length && ` and ${counted(worker_count - workers.length, "other")}`}</dd>
        ${first.kind && html`<dt>Transition</dt><dd>${first.kind}</dd>`}
        ${first.command && html`<dt>Task ${first.number} ran</dt><dd><code>${first.command}</code></dd>`}
      </dl>
      <${Log} job=${job.id} task=${first} stream=${isOnStdout ? "stdout" : "stderr"} isNamed />
    </div>
  </details>`;
}
