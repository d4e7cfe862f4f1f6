// What a job asked for, what it moved, and what it counted.

import { bytes, count, counted, dateTime } from "gleaner/format.js";
import { Card, html } from "gleaner/ui.js";

/** @param {{ job: Schema<"JobStatus">, details?: Schema<"JobDetails"> }} props */
export function Facts({ job, details }) {
  const { bytes_to_workers: sent, bytes_from_workers: received } = job;
  const facts = {
    Plan: job.plan,
    "Each task needs": details?.needs.map(
      (needs, _, all) =>
        html`<p>${describe(needs)}${all.length > 1 && html` <span class="muted">(${needs.kinds.join(", ")})</span>`}</p>`,
    ),
    Checking: details?.is_verified && "two workers must agree on each result",
    Priority: details?.priority,
    Traffic: sent + received > 0 && `${bytes(sent)} to workers, ${bytes(received)} from workers`,
    Started: details && dateTime(details.started_unix_ms),
    Ended: details && job.state !== "running" && dateTime(details.started_unix_ms + job.seconds * 1000),
    Expires: job.awaits_fetch
      ? "not until its submitter has fetched the whole result"
      : job.expires_unix_ms != null && dateTime(job.expires_unix_ms),
    Output: job.output && html`<code>${job.output}</code>`,
  };
  const given = Object.entries(facts).filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return html`<${Card} title="Details">
    <dl class="facts">${given.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>
  <//>`;
}

/** @param {{ counters: Schema<"JobStatus">["counters"] }} props */
export function Counters({ counters }) {
  const groups = Object.entries(counters);
  if (groups.length === 0) return null;
  return html`<${Card} title="Counters" flush><div class="job-counters" role="region" aria-label="Counters" tabindex="0">
    <table class="table">${groups.map(
      ([group, totals]) => html`<tbody>
        <tr><th colspan="2" scope="rowgroup">${group}</th></tr>
        ${Object.entries(totals).map(([name, total]) => html`<tr><td>${name}</td><td class="number">${count(total)}</td></tr>`)}
      </tbody>`,
    )}</table>
  </div><//>`;
}

/** @param {Schema<"TaskNeeds">} needs */
function describe({ cores, memory_bytes, gpus, labels, platforms }) {
  const memory = memory_bytes && `${bytes(memory_bytes, 1024)} of memory`;
  return [counted(cores, "core"), memory, gpus && counted(gpus, "GPU"), ...labels, platforms.join(" or ")]
    .filter(Boolean)
    .join(", ");
}
