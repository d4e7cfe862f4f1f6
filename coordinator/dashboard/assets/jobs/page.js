// The list of jobs.

import { count, duration } from "gleaner/format.js";
import { useLive } from "gleaner/live.js";
import { Button, Card, CopyLine, html, JobBadge, Loaded, Tabs, TaskProgress } from "gleaner/ui.js";
import { useState } from "preact/hooks";

const PAGE_ROWS = 50;
const STATES = [
  ["", "All"],
  ["running", "Running"],
  ["finished", "Finished"],
  ["failed", "Failed"],
  ["cancelled", "Cancelled"],
];

export default function JobsPage() {
  /** `starts` has, for each page after the first, the id that it comes before. */
  const [{ state, search, starts }, setView] = useState({
    state: "",
    search: "",
    starts: /** @type {number[]} */ ([]),
  });
  /** @param {{ state?: string, search?: string, starts?: number[] }} change */
  const view = (change) => setView({ state, search, starts: [], ...change });
  const query = { state, search, before: starts.at(-1), limit: PAGE_ROWS + 1 };
  const jobs = useLive("/api/jobs", { query, topics: ["jobs"] });
  const older = jobs.data?.[PAGE_ROWS] && jobs.data[PAGE_ROWS - 1].id;
  const nothing = state || search || starts.length ? html`<p class="empty">No job matches.</p>` : html`<${FirstJob} />`;
  return html`<header class="page-head">
      <h1>Jobs</h1>
      <div class="row">
        <input type="search" aria-label="Search jobs" placeholder="Name or submitter" value=${search}
          onInput=${(/** @type {{ currentTarget: HTMLInputElement }} */ event) => view({ search: event.currentTarget.value })} />
        <${Tabs} label="State" options=${STATES} value=${state} onChange=${(/** @type {string} */ state) => view({ state })} />
      </div>
    </header>
    <${Card} flush><${Loaded} from=${jobs}>${(/** @type {Schema<"JobStatus">[]} */ jobs) =>
      jobs.length ? html`<${JobTable} jobs=${jobs.slice(0, PAGE_ROWS)} />` : nothing}<//><//>
    ${
      (older || starts.length > 0) &&
      html`<div class="row end">
      <${Button} icon="left" disabled=${!starts.length} onClick=${() => view({ starts: starts.slice(0, -1) })}>Newer<//>
      <${Button} icon="right" disabled=${!older} onClick=${() => view({ starts: [...starts, older] })}>Older<//>
    </div>`
    }`;
}

/** @param {{ jobs: Schema<"JobStatus">[] }} props */
export function JobTable({ jobs }) {
  return html`<table class="table jobs">
    <thead><tr>
      <th class="number">Id</th><th>Job</th><th>State</th><th>Submitter</th><th>Progress</th>
      <th class="number">Tasks</th><th class="number">Time</th>
    </tr></thead>
    <tbody>${jobs.map(
      ({ id, name, reason, state, submitter, tasks, seconds }) => html`<tr key=${id}>
      <td class="number muted">${id}</td>
      <td class="wraps"><a href="#/jobs/${id}">${name || `Job ${id}`}</a>${reason && html`<small>${reason}</small>`}</td>
      <td><${JobBadge} job=${{ state, tasks }} /></td>
      <td>${submitter}</td>
      <td><${TaskProgress} tasks=${tasks} /></td>
      <td class="number">${count(tasks.finished)} <span class="muted">of ${count(tasks.total)}</span></td>
      <td class="number">${duration(seconds)}</td>
    </tr>`,
    )}</tbody>
  </table>`;
}

const FirstJob = () => html`<div class="empty stack">
  <h2>No jobs yet</h2>
  <p>Once you have logged in with an invite, job commands run on this grid:</p>
  <${CopyLine} text="gleaner run --array 1-10 -- echo {}" />
</div>`;
