// The canvas, with what lies over it and what it hears.

import { AXIS } from "gleaner/monitor/axis.js";
import { press } from "gleaner/monitor/keys.js";
import { RowLabels, Tooltip } from "gleaner/monitor/overlays.js";
import { pointerHandlers } from "gleaner/monitor/pointer.js";
import { describe, sentence } from "gleaner/monitor/wording.js";
import { html } from "gleaner/ui.js";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

/** @typedef {import("gleaner/monitor/chart.js").Chart} Chart */

/** The browser scrolls a tall, empty box, in which the canvas stays put. @param {{ chart: Chart, frame: number }} props */
export function Stage({ chart, frame }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  const scrolledTo = useRef(0);
  const handlers = useMemo(() => pointerHandlers(chart), [chart]);
  const [announcement, announce] = useState("");
  const [{ camera, rows }, height] = [chart, `${AXIS + chart.height}px`];

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => {
      camera.width = Math.max(Math.round(contentRect.width), 1);
      chart.moved();
    });
    if (canvas.current) observer.observe(canvas.current);
    return () => observer.disconnect();
  }, [chart]);
  useLayoutEffect(() => {
    if (canvas.current) chart.painter.paint(canvas.current, chart);
  }, [frame]);
  useLayoutEffect(() => {
    if (!scroller.current || Math.abs(scrolledTo.current - chart.top) < 1) return;
    scroller.current.scrollTop = chart.top;
    scrolledTo.current = scroller.current.scrollTop;
  }, [chart.top]);

  /** @param {Event & { currentTarget: Element }} event */
  const scroll = ({ currentTarget }) => {
    // The echo of its own scrolling may come after a further move.
    if (currentTarget.scrollTop === scrolledTo.current) return;
    chart.top = scrolledTo.current = currentTarget.scrollTop;
    chart.moved();
  };
  /** A running attempt is announced once, and not each second. @param {KeyboardEvent} event */
  const key = (event) => {
    press(chart, event);
    announce(chart.cursor ? sentence(describe(chart.cursor.bar, chart.source)) : "");
  };
  const leave = () => {
    chart.cursor = undefined;
    chart.redraw();
  };
  return html`<div class="gantt-stage">
    <div ref=${scroller} class="gantt-scroller" style=${{ height }} tabindex="0" role="application"
      aria-label="Gantt chart" aria-describedby="gantt-keys" aria-busy=${chart.isBusy}
      data-from-us=${Math.round(camera.from)} data-to-us=${Math.round(camera.to)}
      onScroll=${scroll} onKeyDown=${key} onBlur=${leave}>
      <div style=${{ height: `${AXIS + rows.height}px` }}>
        <div class="gantt-view" style=${{ height }}>
          <canvas ref=${canvas} class=${chart.hovered ? "on-bar" : ""} ...${handlers} />
          <${RowLabels} chart=${chart} />
        </div>
      </div>
    </div>
    <${Tooltip} chart=${chart} />
    <p class="for-screen-readers" role="status">${announcement}</p>
  </div>`;
}
