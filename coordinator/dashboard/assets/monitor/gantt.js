// The execution monitor: a Gantt chart of a job's attempts, with a row for each core.

import { isReport } from "gleaner/api.js";
import { count } from "gleaner/format.js";
import { useTopic } from "gleaner/live.js";
import { stopwatch } from "gleaner/monitor/axis.js";
import { Chart } from "gleaner/monitor/chart.js";
import { Legend } from "gleaner/monitor/legend.js";
import { makePalette } from "gleaner/monitor/palette.js";
import { Stage } from "gleaner/monitor/stage.js";
import { useTheme } from "gleaner/theme.js";
import { Button, Card, html, Notice } from "gleaner/ui.js";
import { useEffect, useMemo, useState } from "preact/hooks";

/**
 * Tasks are counted from 1.
 * @param {{ job: Schema<"JobStatus">, selected?: number | null, onSelect: (task: number) => void }} props
 */
export default function Gantt({ job, selected, onSelect }) {
  const [frame, setFrame] = useState(0);
  const chart = useMemo(() => new Chart(job.id, () => setFrame((frame) => frame + 1)), [job.id]);
  const [{ source }, theme] = [chart, useTheme()];
  const isLoaded = source.facts !== undefined;
  Object.assign(chart, { onSelect, isRunning: job.state === "running" && !isReport });

  useEffect(() => () => chart.close(), [chart]);
  useEffect(() => chart.refresh(), [chart, job.state]);
  useTopic(chart.isRunning || source.error ? "tick" : null, () => chart.refresh());
  useEffect(() => void (isLoaded && chart.select(selected)), [chart, isLoaded, selected]);
  useEffect(() => {
    chart.painter.palette = makePalette();
    chart.redraw();
  }, [chart, theme]);

  const controls = chart.rows.workers.length > 0 && html`<${Controls} chart=${chart} />`;
  return html`<${Card} title="Execution monitor" actions=${controls}><${Body} key=${job.id} chart=${chart} frame=${frame} /><//>`;
}

/** @param {{ chart: Chart, frame: number }} props */
function Body({ chart, frame }) {
  const { source } = chart;
  if (!source.facts && source.error) return html`<${Notice} tone="error">${source.error.message}<//>`;
  if (!source.facts) return html`<p class="empty" aria-busy="true">Loading…</p>`;
  if (!chart.rows.workers.length) {
    return html`<p class="empty">${chart.isRunning ? "No task has gone to a worker yet." : "No task went to a worker."}</p>`;
  }
  return html`<div class="gantt">
    <${Legend} palette=${chart.painter.palette} />
    <${Stage} chart=${chart} frame=${frame} />
    <small id="gantt-keys">
      Drag or <kbd>Shift</kbd> + arrows to pan. <kbd>Ctrl</kbd> + wheel, <kbd>+</kbd> or <kbd>−</kbd> to zoom.
      Click, or arrows and <kbd>Enter</kbd>, for a task.
    </small>
    ${source.facts.dropped > 0 && html`<${Notice}>The first ${count(source.facts.dropped)} attempts are no longer kept.<//>`}
    ${source.error && html`<${Notice} tone="warning">The chart may be out of date. ${source.error.message}<//>`}
  </div>`;
}

/** @param {{ chart: Chart }} props */
function Controls({ chart }) {
  const { from, to, span, isWhole, isAtPresent } = chart.camera;
  return html`<div class="gantt-controls">
    <small class="gantt-range">${stopwatch(from, span / 100)} to ${stopwatch(to, span / 100)}</small>
    ${
      chart.isRunning &&
      html`<${Button} kind="quiet" icon="play" aria-pressed=${isAtPresent} onClick=${() => chart.show(Infinity)}>Follow<//>`
    }
    <${Button} kind="quiet" icon="minus" label="Zoom out" aria-disabled=${isWhole} onClick=${() => chart.zoom(0.5)} />
    <${Button} kind="quiet" icon="plus" label="Zoom in" aria-disabled=${chart.camera.isClosest} onClick=${() => chart.zoom(2)} />
    <${Button} kind="quiet" icon="fit" label="Show the whole job" aria-disabled=${isWhole} onClick=${() => chart.show(0, Infinity)} />
  </div>`;
}
