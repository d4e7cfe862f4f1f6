// The text that lies beside and over the canvas.

import { AXIS } from "gleaner/monitor/axis.js";
import { QUEUE } from "gleaner/monitor/bars.js";
import { CORE_ROW, HEADING, QUEUE_ROW } from "gleaner/monitor/rows.js";
import { capabilities, describe } from "gleaner/monitor/wording.js";
import { Badge, html } from "gleaner/ui.js";

/** @typedef {import("gleaner/monitor/chart.js").Chart} Chart */

/** Only of the rows in view. A worker's heading stays until its last row has gone. @param {{ chart: Chart }} props */
export function RowLabels({ chart: { rows, top, height } }) {
  const [first, end] = rows.workersBetween(top, top + height);
  const headings = rows.workers.slice(first, end).map((worker, count) => {
    const place = first + count;
    const y = Math.min(Math.max(rows.tops[place], top), rows.tops[place + 1] - HEADING) - top;
    return html`<div key=${place} class="gantt-worker" style=${{ top: `${y}px`, height: `${HEADING}px` }}>
      <strong>${worker.name}</strong><span>${capabilities(worker)}</span>
    </div>`;
  });
  const labels = rows.between(top, top + height).map(({ worker, row, top: y }) => {
    const style = { top: `${y - top}px`, height: `${row === QUEUE ? QUEUE_ROW : CORE_ROW}px` };
    return html`<div key="${worker} ${row}" class="gantt-row" style=${style}>${row === QUEUE ? "queue" : `core ${row + 1}`}</div>`;
  });
  return html`<div class="gantt-labels" style=${{ top: `${AXIS}px` }}>${labels}${headings}</div>`;
}

/** Of the bar under the pointer, or else the keyboard's. @param {{ chart: Chart }} props */
export function Tooltip({ chart: { camera, rows, source, top, height, hovered, cursor } }) {
  const spot = hovered ?? cursor;
  if (!spot) return null;
  const [left, right] = [
    Math.max(camera.xOf(spot.bar.started), 0),
    Math.min(camera.xOf(spot.bar.computed), camera.width),
  ];
  const [x, y] = [Math.min(Math.max((left + right) / 2, 0), camera.width), rows.topOf(spot) - top];
  if (y < 0 || y > height) return null;
  const { title, state, place, times } = describe(spot.bar, source);
  const isAbove = y > height / 2;
  const style = {
    left: `calc(var(--gutter) + ${x}px)`,
    top: `${AXIS + y + (isAbove ? -4 : CORE_ROW + 4)}px`,
    translate: `${(-100 * x) / camera.width}% ${isAbove ? -100 : 0}%`,
  };
  return html`<div class="gantt-tooltip" role="tooltip" style=${style}>
    <strong>${title}</strong>
    <small>${place}</small>
    <${Badge} state=${spot.bar.look}>${state}<//>
    <dl>${times.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>
  </div>`;
}
