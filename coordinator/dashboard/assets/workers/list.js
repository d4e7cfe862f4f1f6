// Searching, filtering and paging the workers, and acting on several at once.

import { count, counted } from "gleaner/format.js";
import { usePaced } from "gleaner/overview/paced.js";
import { Button, Card, html, Loaded, Tabs } from "gleaner/ui.js";
import { Actions } from "gleaner/workers/actions.js";
import { STATES } from "gleaner/workers/parts.js";
import { WorkerTable } from "gleaner/workers/table.js";
import { useEffect, useRef, useState } from "preact/hooks";

const PAGE_ROWS = 50;
/** The coordinator goes through every worker for each answer. */
const REST_MS = 1950;

/** @typedef {import("gleaner/workers/page.js").View} View */
/** @typedef {Map<string, Schema<"Worker">>} Selection */

/** @param {{ view: View, changeView: (change: View) => void, isAdmin: boolean }} props */
export function WorkerList({ view, changeView, isAdmin }) {
  const { search = "", state = "", sort, descending } = view;
  const page = Math.max(1, Math.floor(Number(view.page)) || 1);
  const query = { search, state, sort, descending, offset: (page - 1) * PAGE_ROWS, limit: PAGE_ROWS };
  /** @type {ReturnType<typeof usePaced<Schema<"WorkerPage">>>} */
  const live = usePaced("/api/workers", { query, topics: ["workers"], restMs: REST_MS });
  const { workers = [], matching = 0, counts = {} } = live.data ?? {};
  const pages = Math.max(1, Math.ceil(matching / PAGE_ROWS));
  useEffect(() => void (live.data && page > pages && changeView({ page: String(pages) })), [live.data]);

  const [selection, select] = useState(/** @type {Selection} */ (new Map()));
  const searchBox = useRef(/** @type {HTMLInputElement | null} */ (null));
  const selected = [...selection.values()].map((old) => workers.find(({ name }) => name === old.name) ?? old);
  const deselect = () => {
    select(new Map());
    // The focused button is about to go, and until then a dialog may be holding the focus.
    requestAnimationFrame(() => searchBox.current?.focus({ preventScroll: true }));
    live.reload();
  };
  /** A worker that a filter hides must not be acted on unseen. @param {View} change */
  const filter = (change) => {
    select(new Map());
    changeView({ ...change, page: "" });
  };

  const total = Object.values({ ...counts, revoked: 0 }).reduce((sum, number) => sum + number, 0);
  const states = Object.keys(STATES).filter((own) => counts[own] > 0 || own === state);
  const options = [
    ["", html`All <small>${count(total)}</small>`],
    ...states.map((own) => [own, html`${own} <small>${count(counts[own] ?? 0)}</small>`]),
  ];
  const nothing =
    search || state || counts.revoked ? "No worker matches." : "No PC has joined yet. An invite adds some.";
  return html`<div class="worker-filters">
      <input ref=${searchBox} type="search" aria-label="Search workers" placeholder="Name, label, platform or reason" value=${search}
        onInput=${(/** @type {{ currentTarget: HTMLInputElement }} */ event) => filter({ search: event.currentTarget.value })} />
      <${Tabs} label="State" options=${options} value=${state} onChange=${(/** @type {string} */ state) => filter({ state })} />
    </div>
    <${Card} flush><${Loaded} from=${live}>${() =>
      workers.length
        ? html`<${WorkerTable} workers=${workers} view=${view} changeView=${changeView}
            selection=${isAdmin ? selection : null} select=${select} />`
        : html`<p class="empty">${nothing}</p>`}<//><//>
    ${
      selected.length > 0 &&
      html`<div class="worker-selection row" role="group" aria-label="Selected workers">
        <b>${counted(selected.length, "worker")} selected</b>
        <${Actions} workers=${selected} onDone=${deselect} />
        <${Button} kind="quiet" icon="cross" label="Clear the selection" onClick=${deselect} />
      </div>`
    }
    ${
      pages > 1 &&
      html`<nav class="row end" aria-label="Pages of workers">
        <span class="muted">${count(query.offset + 1)} to ${count(Math.min(matching, page * PAGE_ROWS))} of ${count(matching)}</span>
        <${Button} icon="left" label="Previous page" disabled=${page <= 1} onClick=${() => changeView({ page: String(page - 1) })} />
        <${Button} icon="right" label="Next page" disabled=${page >= pages} onClick=${() => changeView({ page: String(page + 1) })} />
      </nav>`
    }`;
}
