// The grid at a glance.

import { count, counted } from "gleaner/format.js";
import { JobTable } from "gleaner/jobs/page.js";
import { Attention } from "gleaner/overview/attention.js";
import { FirstPc } from "gleaner/overview/first-pc.js";
import { usePaced } from "gleaner/overview/paced.js";
import { StackedChart } from "gleaner/overview/stacked-chart.js";
import { Swatch } from "gleaner/overview/textures.js";
import { Card, html, Loaded, Stat, Tabs } from "gleaner/ui.js";
import { coreHours, totalOf } from "gleaner/workers/parts.js";
import { useState } from "preact/hooks";

const RANGES = [
  ["hour", "Hour"],
  ["day", "Day"],
  ["week", "Week"],
  ["month", "Month"],
];
const USERS_SHOWN_MAX = 12;

/** @typedef {{ overview: Schema<"Overview">, isAdmin: boolean }} PartProps */

/** @param {PageProps} props */
export default function OverviewPage({ me }) {
  const [range, setRange] = useState("hour");
  const live = usePaced("/api/overview", { query: { range }, topics: ["jobs", "workers"] });
  const isAdmin = me?.role === "admin";
  const picker = html`<${Tabs} label="Range" options=${RANGES} value=${range} onChange=${setRange} />`;
  return html`<header class="page-head"><h1>Overview</h1></header>
    <${Loaded} from=${live}>${(/** @type {Schema<"Overview">} */ overview) => html`
      <${Attention} overview=${overview} isAdmin=${isAdmin} />
      ${!overview.has_pcs && html`<${FirstPc} isAdmin=${isAdmin} />`}
      <${Headline} overview=${overview} isAdmin=${isAdmin} />
      ${overview.chart && html`<${Card} title="Cores" actions=${picker}><${CoresChart} chart=${overview.chart} /><//>`}
      <div class="overview-columns">
        <${Queue} overview=${overview} isAdmin=${isAdmin} />
        <${Usage} overview=${overview} isAdmin=${isAdmin} />
      </div>`}<//>`;
}

/** @param {PartProps} props */
function Headline({ overview: { cores, workers, queue, usage }, isAdmin }) {
  const connected = ["working", "idle", "waiting", "draining", "drained", "quarantined"];
  /** @type {(label: string, texture: string, value: number) => Children} */
  const share = (label, texture, value) =>
    html`<${Stat} label=${html`<${Swatch} texture=${texture} />${label}`} value=${count(value)}
      note="of ${counted(totalOf(cores), "core")}" />`;
  return html`<div class="stats overview-headline">
    ${share("Working", "solid", cores.working)}
    ${share("Available", "dotted", cores.available)}
    ${share("In owners' use", "hatched", cores.in_owners_use)}
    <${Stat} label="Workers online" value=${count(connected.reduce((sum, state) => sum + workers[state], 0))}
      note="${count(workers.offline)} offline" />
    <${Stat} label=${isAdmin ? "Jobs in the queue" : "Your jobs in the queue"}
      value=${count(queue.jobs_running + queue.jobs_waiting)} note="${counted(queue.tasks_waiting, "task")} waiting" />
    <${Stat} label=${isAdmin ? "Core-hours gleaned" : "Your core-hours"} value=${coreHours(coreHoursOf(usage))}
      note="since the grid began" />
  </div>`;
}

/** @param {{ chart: Schema<"Chart"> }} props */
function CoresChart({ chart }) {
  const series = [
    { label: "Working", texture: "solid", values: chart.cores_working },
    { label: "Available", texture: "dotted", values: chart.cores_available },
    { label: "In owners' use", texture: "hatched", values: chart.cores_in_owners_use },
    { label: "Otherwise unavailable", texture: "ruled", values: chart.cores_unavailable },
  ];
  return html`<${StackedChart} label="Cores over time" chart=${chart} series=${series} height=${230} />`;
}

/** @param {PartProps} props */
function Queue({ overview: { chart, queue, jobs }, isAdmin }) {
  const unlisted = queue.jobs_running + queue.jobs_waiting - jobs.length;
  const series = chart && [
    { label: "Jobs running", texture: "solid", values: chart.jobs_running },
    { label: "Jobs waiting", texture: "ruled", values: chart.jobs_waiting },
    { label: "Tasks waiting", values: chart.tasks_waiting },
  ];
  const summary = html`<span class="muted">${count(queue.jobs_running)} running, ${count(queue.jobs_waiting)} waiting</span>
    <a href="#/jobs">All jobs</a>`;
  return html`<${Card} title=${isAdmin ? "Queue" : "Your queue"} actions=${summary} flush>
    <div class="overview-queue">
      ${jobs.length ? html`<${JobTable} jobs=${jobs} />` : html`<p class="empty">No job is running or waiting.</p>`}
    </div>
    ${unlisted > 0 && html`<p class="overview-part muted">and ${count(unlisted)} more</p>`}
    ${
      series &&
      html`<div class="overview-part"><${StackedChart} label="The queue over time" chart=${chart} series=${series} height=${110} /></div>`
    }
  <//>`;
}

/** @param {PartProps} props */
function Usage({ overview: { usage }, isAdmin }) {
  const rest = usage.slice(USERS_SHOWN_MAX);
  const others = rest.length ? [{ user: counted(rest.length, "other user"), core_hours: coreHoursOf(rest) }] : [];
  const rows = [...usage.slice(0, USERS_SHOWN_MAX), ...others];
  const most = Math.max(...rows.map(({ core_hours }) => core_hours), Number.MIN_VALUE);
  return html`<${Card} title=${isAdmin ? "Core-hours by user" : "Your core-hours"}>
    ${rows.length === 0 && html`<p class="empty">They are counted as tasks end.</p>`}
    <ul class="usage-bars">${rows.map(
      ({ user, core_hours }) => html`<li key=${user}>
        <span>${user}</span><b>${coreHours(core_hours)}</b>
        <div><div style=${{ width: `${(100 * core_hours) / most}%` }} /></div>
      </li>`,
    )}</ul>
  <//>`;
}

/** @param {Schema<"Usage">[]} usage */
const coreHoursOf = (usage) => usage.reduce((sum, { core_hours }) => sum + core_hours, 0);
