// One page of workers.

import { bytes, count, counted, time } from "gleaner/format.js";
import { html, Icon } from "gleaner/ui.js";
import { Labels, StateBadge, totalOf } from "gleaner/workers/parts.js";

/** @typedef {import("gleaner/workers/page.js").View} View */
/** @typedef {import("gleaner/workers/list.js").Selection} Selection */

/**
 * @param {{ workers: Schema<"Worker">[], view: View, changeView: (change: View) => void,
 *   selection: Selection | null, select: (selection: Selection) => void }} props
 */
export function WorkerTable({ workers, view, changeView, selection, select }) {
  /** @type {(order: string, label: string, isNumber?: boolean) => Children} */
  const heading = (order, label, isNumber = false) => {
    const isSorted = (view.sort ?? "name") === order;
    const isDescending = isSorted ? !view.descending : isNumber;
    const sort = () => changeView({ sort: order, descending: isDescending ? "true" : "", page: "" });
    return html`<th class=${isNumber ? "number" : ""} aria-sort=${isSorted ? (view.descending ? "descending" : "ascending") : undefined}>
      <button type="button" onClick=${sort}>${label}${isSorted && html`<${Icon} name="left" />`}</button>
    </th>`;
  };
  /** @type {(label: string, own: Schema<"Worker">[]) => Children} */
  const checkbox = (label, own) => {
    const chosen = own.filter(({ name }) => selection?.has(name)).length;
    const toggle = () => {
      const next = new Map(selection);
      for (const worker of own) chosen === own.length ? next.delete(worker.name) : next.set(worker.name, worker);
      select(next);
    };
    return html`<input type="checkbox" aria-label=${label} checked=${chosen === own.length}
      indeterminate=${chosen > 0 && chosen < own.length} onChange=${toggle} onKeyUp=${jumpToActions} />`;
  };
  return html`<table class="table workers">
    <thead><tr>
      ${selection && html`<th class="choice">${checkbox("Select this page", workers)}</th>`}
      ${heading("name", "Name")}${heading("state", "State")}${heading("cores", "Cores", true)}
      ${heading("memory", "Memory", true)}<th>Platform</th><th>Labels</th>${heading("version", "Version")}
      ${heading("tasks", "Tasks", true)}
    </tr></thead>
    <tbody>${workers.map(
      (worker) => html`<tr key=${worker.name} class=${selection?.has(worker.name) ? "selected" : ""}>
        ${selection && html`<td class="choice">${checkbox(`Select ${worker.name}`, [worker])}</td>`}
        <${Cells} worker=${worker} />
      </tr>`,
    )}</tbody>
  </table>`;
}

/** Otherwise they would be up to a hundred presses of Tab away. @param {KeyboardEvent} event */
function jumpToActions({ key }) {
  if (key === "Enter") /** @type {HTMLElement | null} */ (document.querySelector(".worker-selection button"))?.focus();
}

/** @param {{ worker: Schema<"Worker"> }} props */
function Cells({ worker }) {
  const { name, state, reason, core_use, memory_bytes, gpus, platform, labels, version, tasks_running, record } =
    worker;
  const seenMs = state === "offline" && record?.last_seen_unix_ms;
  const cores = totalOf(core_use);
  return html`<td class="worker-name"><a href="#/workers/${encodeURIComponent(name)}" title=${name}>${name}</a></td>
    <td class="worker-state"><div>
      <${StateBadge} state=${state} /><small>${seenMs ? `last seen ${time(seenMs)}` : reason}</small>
    </div></td>
    <td class="number">${cores > 0 && html`${count(core_use.working)} <span class="muted">of ${count(cores)}</span>`}</td>
    <td class="number">${memory_bytes > 0 && bytes(memory_bytes, 1024)}</td>
    <td>${platform}${gpus > 0 && `, ${counted(gpus, "GPU")}`}</td>
    <td><${Labels} labels=${labels} /></td>
    <td>${version}</td>
    <td class="number">
      ${tasks_running > 0 && `${count(tasks_running)} running, `}
      <span class="muted" title="Since the coordinator started">${count(worker.tasks_finished)} done</span>
    </td>`;
}
