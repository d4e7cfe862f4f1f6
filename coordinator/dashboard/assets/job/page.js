// One job. It is also the whole of a report.

import { isReport } from "gleaner/api.js";
import { time } from "gleaner/format.js";
import JobGraph from "gleaner/graph/job-graph.js";
import { Actions } from "gleaner/job/actions.js";
import { Counters, Facts } from "gleaner/job/facts.js";
import { Failures } from "gleaner/job/failures.js";
import { useWithStatus } from "gleaner/job/following.js";
import { Progress, Reason } from "gleaner/job/progress.js";
import { TaskFinder, TaskPanel } from "gleaner/job/task-panel.js";
import { useLive } from "gleaner/live.js";
import Gantt from "gleaner/monitor/gantt.js";
import { Card, html, JobBadge, Loaded } from "gleaner/ui.js";
import { useCallback, useEffect, useMemo, useRef, useState } from "preact/hooks";

/** @param {PageProps} props */
export default function JobPage({ params: { id } }) {
  // A running job's clock moves even when nothing else does.
  const [isRunning, setRunning] = useState(false);
  const status = useLive(`/api/jobs/${id}`, { topics: [isRunning ? "tick" : `job:${id}`] });
  useEffect(() => setRunning(status.data?.state === "running"), [status.data?.state]);
  if (status.error?.status === 404) return html`<${NoSuchJob} id=${id} />`;
  return html`<${Loaded} from=${status}>${(/** @type {Schema<"JobStatus">} */ job) =>
    html`<${Job} job=${job} onChange=${status.reload} />`}<//>`;
}

/** @param {{ job: Schema<"JobStatus">, onChange: () => void }} props */
function Job({ job, onChange }) {
  /** @type {Schema<"JobDetails"> | undefined} */
  const details = useWithStatus(`/api/jobs/${job.id}/details`, job).data;
  const { selected, select, open, close, panel } = useSelection();
  const charts = useMemo(
    () => html`<${Gantt} job=${job} selected=${selected} onSelect=${select} />
      <${JobGraph} job=${job} selected=${selected} onSelect=${select} />`,
    [job, selected],
  );
  /** @param {KeyboardEvent & { target: Element }} event */
  const closeOnEscape = ({ key, target }) => key === "Escape" && !target.closest("dialog") && close();
  const origin = [
    `Job ${job.id}`,
    job.submitter && `by ${job.submitter}`,
    details && `started ${time(details.started_unix_ms)}`,
  ];
  return html`<div class="job-page" onKeyDown=${closeOnEscape}>
    <div class="stack">
      <header class="page-head">
        <div class="job-title">
          <div class="row"><h1>${job.name || `Job ${job.id}`}</h1><${JobBadge} job=${job} /></div>
          <p class="muted">${origin.filter(Boolean).join(" · ")}</p>
        </div>
        ${!isReport && details && html`<${Actions} job=${job} details=${details} onChange=${onChange} />`}
      </header>
      <${Reason} job=${job} />
      <${Progress} job=${job} details=${details}><${TaskFinder} total=${job.tasks.total} onOpen=${open} /><//>
      ${job.tasks.failed > 0 && html`<${Failures} job=${job} onOpen=${open} />`}
      ${charts}
      <div class="columns">
        <${Facts} job=${job} details=${details} />
        <${Counters} counters=${job.counters} />
      </div>
    </div>
    <aside ref=${panel} class="job-task" aria-label="Task" tabindex="-1" hidden=${selected === null}>
      ${selected !== null && html`<${TaskPanel} job=${job} number=${selected} onSelect=${select} onClose=${close} />`}
    </aside>
  </div>`;
}

/** A chart keeps the focus when it `select`s a task. `open` takes it to the panel, and `close` gives it back. */
function useSelection() {
  const [{ selected, opener }, setSelection] = useState({
    selected: /** @type {number | null} */ (null),
    opener: /** @type {Element | null} */ (null),
  });
  const [openings, setOpenings] = useState(0);
  const panel = useRef(/** @type {HTMLElement | null} */ (null));
  const select = useCallback((/** @type {number | null | undefined} */ number) => {
    const focused = document.activeElement;
    setSelection((last) => ({
      selected: number ?? null,
      opener: panel.current?.contains(focused) ? last.opener : focused,
    }));
  }, []);
  useEffect(() => void (openings > 0 && panel.current?.focus({ preventScroll: true })), [openings]);
  /** @param {number} number */
  const open = (number) => {
    select(number);
    setOpenings(openings + 1);
  };
  const close = () => {
    if (panel.current?.contains(document.activeElement))
      /** @type {HTMLElement | null} */ (opener)?.focus({ preventScroll: true });
    select(null);
  };
  return { selected, select, open, close, panel };
}

/** @param {{ id: string }} props */
const NoSuchJob = ({ id }) => html`<${Card}><div class="empty stack">
  <h2>You have no job ${id}</h2>
  <p>It may have been forgotten. <a href="#/jobs">See your jobs</a></p>
</div><//>`;
