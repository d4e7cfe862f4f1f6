// The keyboard.

import { isSameAttempt } from "gleaner/monitor/bars.js";
import { HEADING } from "gleaner/monitor/rows.js";

/** @typedef {import("gleaner/monitor/chart.js").Chart} Chart */
/** @typedef {import("gleaner/monitor/chart.js").Spot} Spot */

const PAN_SCREENS = 0.2;

/** @type {Record<string, (chart: Chart) => void>} */
const ACTIONS = {
  ArrowLeft: (chart) => move(chart, (cursor) => along(chart, cursor, -1)),
  ArrowRight: (chart) => move(chart, (cursor) => along(chart, cursor, 1)),
  ArrowUp: (chart) => move(chart, (cursor) => across(chart, cursor, -1)),
  ArrowDown: (chart) => move(chart, (cursor) => across(chart, cursor, 1)),
  "Shift+ArrowLeft": (chart) => pan(chart, -PAN_SCREENS, 0),
  "Shift+ArrowRight": (chart) => pan(chart, PAN_SCREENS, 0),
  "Shift+ArrowUp": (chart) => pan(chart, 0, -PAN_SCREENS),
  "Shift+ArrowDown": (chart) => pan(chart, 0, PAN_SCREENS),
  PageUp: (chart) => pan(chart, 0, PAN_SCREENS - 1),
  PageDown: (chart) => pan(chart, 0, 1 - PAN_SCREENS),
  Home: (chart) => pan(chart, -Infinity, 0),
  End: (chart) => pan(chart, Infinity, 0),
  "+": (chart) => chart.zoom(2),
  "=": (chart) => chart.zoom(2),
  "-": (chart) => chart.zoom(0.5),
  0: (chart) => chart.show(0, Infinity),
  Enter: choose,
  " ": choose,
  Escape: (chart) => pan(chart, 0, 0),
};

/** @param {Chart} chart @param {KeyboardEvent} event */
export function press(chart, event) {
  const action = (event.shiftKey && ACTIONS[`Shift+${event.key}`]) || ACTIONS[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action(chart);
}

/** @param {Chart} chart */
function choose(chart) {
  if (chart.cursor) chart.choose(chart.cursor.bar);
}

/** By screens. The next arrow starts from what is then in view. @param {Chart} chart @param {number} right @param {number} down */
function pan(chart, right, down) {
  chart.cursor = undefined;
  chart.top += down * chart.height;
  chart.show(chart.camera.from + right * chart.camera.span);
}

/** @param {Chart} chart @param {(cursor: Spot) => Spot | undefined} next */
function move(chart, next) {
  chart.cursor = chart.cursor ? (next(chart.cursor) ?? chart.cursor) : firstInView(chart);
  if (chart.cursor) chart.reveal(chart.cursor);
}

/** The selected task's bar, or else the leftmost of the top row. @param {Chart} chart */
function firstInView({ camera, rows, sheet, top, height, selected }) {
  const spots = rows.between(top + HEADING, top + height).flatMap(({ worker, row }) => {
    const seen = sheet
      ?.track(worker, row)
      ?.bars.filter((bar) => bar.computed >= camera.from && bar.started <= camera.to);
    const bar = seen?.find((bar) => bar.task === selected) ?? seen?.[0];
    return bar ? [{ worker, row, bar }] : [];
  });
  return spots.find(({ bar }) => bar.task === selected) ?? spots[0];
}

/** Past the detail that is loaded, it goes on in the coarser sheet. @param {Chart} chart @param {Spot} cursor @param {1 | -1} step */
function along({ sheet, source }, cursor, step) {
  for (const track of [sheet, ...source.sheets].flatMap((sheet) => sheet?.track(cursor.worker, cursor.row) ?? [])) {
    const place = track.bars.findIndex((bar) => isSameAttempt(bar, cursor.bar));
    const bar = track.bars[place < 0 ? track.placeAt(cursor.bar.started) + Math.min(step, 0) : place + step];
    if (bar) return { ...cursor, bar };
  }
}

/** The nearest bar in the next row that has any. @param {Chart} chart @param {Spot} cursor @param {1 | -1} step */
function across({ camera, rows, sheet }, cursor, step) {
  const time = (Math.max(cursor.bar.started, camera.from) + Math.min(cursor.bar.computed, camera.to)) / 2;
  for (let place = rows.beside(cursor, step); place; place = rows.beside(place, step)) {
    const bar = sheet?.track(place.worker, place.row)?.barAt(time, Infinity);
    if (bar) return { ...place, bar };
  }
}
