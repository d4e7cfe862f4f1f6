// The mouse, the wheel and touch.

import { AXIS } from "gleaner/monitor/axis.js";
import { QUEUE } from "gleaner/monitor/bars.js";
import { BAND } from "gleaner/monitor/painter.js";

/** @typedef {import("gleaner/monitor/chart.js").Chart} Chart */

/** In pixels: how near a bar counts as on it, and how far a click may slip. */
const REACH = 4;
const WHEEL_PER_DOUBLING = 200;
const WHEEL_LINE = 30;

/** The canvas's handlers. @param {Chart} chart */
export function pointerHandlers(chart) {
  /** @type {{ x: number, y: number, from: number, top: number, hasMoved: boolean } | undefined} */
  let drag;
  return {
    /** @param {PointerEvent & { currentTarget: Element }} event */
    onPointerDown(event) {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      drag = { x: event.clientX, y: event.clientY, from: chart.camera.from, top: chart.top, hasMoved: false };
      chart.cursor = undefined;
    },
    /** @param {PointerEvent} event */
    onPointerMove(event) {
      if (!drag) return hover(chart, spotAt(chart, event));
      const [across, down] = [event.clientX - drag.x, event.clientY - drag.y];
      drag.hasMoved ||= Math.hypot(across, down) > REACH;
      if (!drag.hasMoved) return;
      chart.top = drag.top - down;
      chart.show(drag.from - across * chart.camera.pixel);
    },
    /** @param {PointerEvent} event */
    onPointerUp(event) {
      const spot = drag && !drag.hasMoved && spotAt(chart, event);
      if (spot) chart.choose(spot.bar);
    },
    onLostPointerCapture() {
      drag = undefined;
    },
    onPointerLeave: () => hover(chart, undefined),
    /** A plain turn is left to scroll the rows and the page. A pinch arrives as a turn with Ctrl. @param {WheelEvent} event */
    onWheel(event) {
      const [{ camera }, unit] = [chart, event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE];
      const [across, down] = [event.deltaX * unit, event.deltaY * unit];
      if (event.ctrlKey || event.metaKey) camera.zoom(2 ** (-down / WHEEL_PER_DOUBLING), camera.timeAt(event.offsetX));
      else if (Math.abs(across) > Math.abs(down)) camera.show(camera.timeAt(across));
      else if (event.shiftKey) camera.show(camera.timeAt(down));
      else return;
      event.preventDefault();
      chart.moved();
    },
  };
}

/** @param {Chart} chart @param {import("gleaner/monitor/chart.js").Spot | undefined} spot */
function hover(chart, spot) {
  if (spot?.bar === chart.hovered?.bar && spot?.row === chart.hovered?.row) return;
  chart.hovered = spot;
  chart.redraw();
}

/** @param {Chart} chart @param {PointerEvent} event */
function spotAt({ camera, rows, sheet, top }, { offsetX, offsetY }) {
  const y = top + offsetY - AXIS;
  const [place] = offsetY < AXIS ? [] : rows.between(y, y + 1);
  if (!place) return undefined;
  const isOnTransfers = place.row !== QUEUE && y - place.top > BAND.top + BAND.height;
  const bar = sheet?.track(place.worker, place.row)?.barAt(camera.timeAt(offsetX), REACH * camera.pixel, isOnTransfers);
  return bar && { worker: place.worker, row: place.row, bar };
}
