// How far a job has come, how long it will take, and what holds it up.

import { isReport } from "gleaner/api.js";
import { count, counted, duration, rounded } from "gleaner/format.js";
import { Card, html, Notice, TaskProgress } from "gleaner/ui.js";

/** @param {{ job: Schema<"JobStatus"> }} props */
export function Reason({ job: { state, reason, tasks } }) {
  if (!reason) return null;
  // A workflow's failure is followed by the end of its log, of which an embedded run keeps no other copy.
  const [cause, ...log] = reason.split("\n  | ");
  const waiting = tasks.running > 0 ? "Some tasks are waiting" : "This job is waiting";
  return html`<${Notice} tone=${state === "running" ? "warning" : "error"}>
    <h2>${state === "running" ? waiting : "This job failed"}</h2>
    <p class="job-reason">${cause}</p>
    ${isReport && log.length > 0 && html`<pre>${log.join("\n")}</pre>`}
  <//>`;
}

/** @param {{ job: Schema<"JobStatus">, details?: Schema<"JobDetails">, children?: Children }} props */
export function Progress({ job, details, children }) {
  const tasks = { ...job.tasks, failed: Math.max(job.tasks.failed - (details?.tasks_retrying ?? 0), 0) };
  const { total, finished, failed, running, cancelled, retried } = tasks;
  const waiting = job.state === "running" ? Math.max(total - finished - failed - running, 0) : 0;
  const counts = [
    { label: "finished", colour: "finished", amount: finished, isAlwaysShown: true },
    { label: "failed", colour: "failed", amount: failed, isAlwaysShown: true },
    { label: "running", colour: "started", amount: running, isAlwaysShown: job.state === "running" },
    { label: "waiting", colour: "created", amount: waiting, isAlwaysShown: job.state === "running" },
    { label: "cancelled", colour: "cancelled", amount: cancelled },
  ];
  return html`<${Card}><div class="stack job-progress">
    <div class="job-figures">
      <${Figure} ...${share(job.state, tasks, details?.may_grow)} />
      <${Figure} value=${duration(job.seconds)} note=${job.state === "running" ? "so far" : "from start to end"} />
      ${job.state === "running" && details && html`<${Figure} ...${timeLeft(job, details)} />`}
    </div>
    <${TaskProgress} tasks=${tasks} />
    <div class="page-head">
      <ul class="job-counts" aria-label="Tasks by state">
        ${counts.map(
          ({ label, colour, amount, isAlwaysShown }) =>
            (isAlwaysShown || amount > 0) &&
            html`<li key=${label}><i style=${{ background: `var(--${colour})` }} /><b>${count(amount)}</b> ${label}</li>`,
        )}
        ${retried > 0 && html`<li><b>${count(retried)}</b> retried</li>`}
      </ul>
      ${children}
    </div>
  </div><//>`;
}

/** @param {{ value: string, note: string }} props */
const Figure = ({ value, note }) => html`<p><strong>${value}</strong> <small>${note}</small></p>`;

/** @param {Schema<"JobState">} state @param {Schema<"TaskCounts">} tasks @param {boolean} [mayGrow] */
function share(state, { total, finished, failed }, mayGrow) {
  // A job that is over has got only as far as its finished tasks.
  const [done, how] = state === "running" ? [finished + failed, "ended"] : [finished, "finished"];
  const further = state === "running" ? "so far; more may follow" : "that it had made by then";
  if (mayGrow) return { value: `${count(done)} ${how}`, note: `of ${counted(total, "task")} ${further}` };
  const percent = state === "finished" ? 100 : Math.floor((100 * done) / Math.max(total, 1));
  return { value: `${percent}%`, note: `${count(done)} of ${counted(total, "task")} ${how}` };
}

/** @param {Schema<"JobStatus">} job @param {Schema<"JobDetails">} details */
function timeLeft({ tasks }, { seconds_left, tasks_per_second, may_grow }) {
  if (seconds_left != null && tasks_per_second) {
    const value = `${may_grow ? "At least" : "About"} ${duration(coarse(seconds_left))}`;
    return { value, note: `left, at ${rate(tasks_per_second)}` };
  }
  const unknown = (/** @type {string} */ why) => ({ value: "Unknown", note: `time left: ${why}` });
  if (tasks.running === 0) return unknown("nothing is running");
  if (may_grow) return unknown("it makes its tasks as it goes");
  if (tasks_per_second) return unknown("the last tasks are slower than the others");
  return unknown(tasks.finished + tasks.failed > 0 ? "no recent rate to go by" : "no task has ended yet");
}

/** An estimate claims no more precision than it has. @param {number} seconds */
function coarse(seconds) {
  const step = [3600, 600, 60, 10, 5].find((step) => seconds >= 6 * step) ?? 1;
  return Math.ceil(seconds / step) * step;
}

/** @param {number} perSecond */
function rate(perSecond) {
  if (perSecond >= 1) return `${rounded(perSecond)} tasks a second`;
  return perSecond * 60 >= 1
    ? `${rounded(perSecond * 60)} tasks a minute`
    : `${rounded(perSecond * 3600)} tasks an hour`;
}
