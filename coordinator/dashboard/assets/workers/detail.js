// One worker: what it has, what it has done, and its history.

import { bytes, count, dateTime, duration, time } from "gleaner/format.js";
import { useLive } from "gleaner/live.js";
import { Card, html, Icon, Loaded, Stat } from "gleaner/ui.js";
import { Actions } from "gleaner/workers/actions.js";
import { coreHours, Labels, StateBadge, totalOf } from "gleaner/workers/parts.js";
import { useLayoutEffect } from "preact/hooks";

/** @param {{ name: string, isAdmin: boolean }} props */
export function WorkerDetail({ name, isAdmin }) {
  /** @type {ReturnType<typeof useLive<Schema<"WorkerDetail">>>} */
  const live = useLive(`/api/workers/${encodeURIComponent(name)}`, { topics: ["workers"] });
  const worker = live.data;
  useLayoutEffect(() => {
    document.querySelector("main")?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);
  return html`<a class="worker-back" href="#/workers"><${Icon} name="left" />All workers</a>
    <header class="page-head">
      <div class="worker-title">
        <h1>${worker?.name ?? name}</h1>
        ${worker && html`<${StateBadge} state=${worker.state} /><span class="muted">${worker.reason}</span>`}
      </div>
      ${worker && isAdmin && html`<div class="row"><${Actions} workers=${[worker]} onDone=${live.reload} /></div>`}
    </header>
    <${Loaded} from=${live}>${(/** @type {Schema<"WorkerDetail">} */ worker) => html`
      <${Figures} worker=${worker} />
      <div class="worker-columns">
        <${Card} title="Capabilities"><${Capabilities} worker=${worker} /><//>
        ${worker.history && html`<${Card} title="History" flush><${History} changes=${worker.history} /><//>`}
      </div>`}<//>`;
}

/** @param {{ worker: Schema<"WorkerDetail"> }} props */
function Figures({ worker: { state, core_use, tasks_running, tasks_finished, record } }) {
  const isAway = ["offline", "revoked", "unapproved"].includes(state);
  const seen = record?.last_seen_unix_ms ? time(record.last_seen_unix_ms) : "never";
  return html`<div class="stats">
    <${Stat} label="Cores working" value=${count(core_use.working)} note="of ${count(totalOf(core_use))}" />
    <${Stat} label="Tasks running" value=${count(tasks_running)} />
    <${Stat} label="Tasks done" value=${count(record?.tasks_finished ?? tasks_finished)}
      note=${record ? "since it joined" : "since the coordinator started"} />
    ${
      record &&
      html`<${Stat} label="Core-hours" value=${coreHours(record.core_hours)} note="since it joined" />
        <${Stat} label="Last seen" value=${isAway ? seen : "now"} />`
    }
  </div>`;
}

/** @param {{ worker: Schema<"WorkerDetail"> }} props */
function Capabilities({ worker }) {
  const own = worker.labels.filter((label) => !worker.labels_given.includes(label));
  const offered = worker.memory_bytes > 0 && {
    Memory: bytes(worker.memory_bytes, 1024),
    Disk: bytes(worker.disk_bytes, 1024),
    GPUs: count(worker.gpus),
    Runs: worker.runs_programs ? "programs and built-in tasks" : "only built-in tasks",
  };
  const facts = {
    Platform: worker.platform,
    Version: worker.version,
    Relay: worker.relay,
    ...offered,
    "Labels given": worker.labels_given.length > 0 && html`<${Labels} labels=${worker.labels_given} />`,
    "Own labels": own.length > 0 && html`<${Labels} labels=${own} />`,
    Drained: worker.draining && "it gets no tasks until it is resumed",
  };
  return html`<div class="stack">
    <dl class="facts">${Object.entries(facts).map(([name, fact]) => fact && html`<dt>${name}</dt><dd>${fact}</dd>`)}</dl>
    ${!offered && html`<p class="muted">It has offered nothing since the coordinator started.</p>`}
  </div>`;
}

/** @param {{ changes: Schema<"StateChange">[] }} props Newest first. */
function History({ changes }) {
  return html`<table class="table">
    <thead><tr><th>From</th><th>State</th><th>Reason</th><th class="number">For</th></tr></thead>
    <tbody>${changes.map(
      ({ unix_ms, state, reason }, place) => html`<tr>
        <td>${dateTime(unix_ms)}</td>
        <td><${StateBadge} state=${state} /></td>
        <td class="wraps muted">${reason}</td>
        <td class="number">${place > 0 && duration(Math.max(0, changes[place - 1].unix_ms - unix_ms) / 1000)}</td>
      </tr>`,
    )}</tbody>
  </table>`;
}
