// Drawing the rows that are in view.

import { AXIS, ticks } from "gleaner/monitor/axis.js";
import { isSameAttempt, QUEUE } from "gleaner/monitor/bars.js";
import { addBox, BOX_WIDTH_MIN, paintBoxes } from "gleaner/monitor/boxes.js";
import { fill, LETTER_WIDTH, makePalette, prepare } from "gleaner/monitor/palette.js";
import { Cover, Shading } from "gleaner/monitor/shading.js";

/** @typedef {import("gleaner/monitor/chart.js").Chart} Chart */
/** @typedef {import("gleaner/monitor/boxes.js").Box} Box */

/** A core's row has its computing above, and below that its transfers and waits. */
export const BAND = { top: 3, height: 17 };
const QUEUE_BAND = { top: 3, height: 14 };
const TRANSFER = { top: 22, height: 6 };
const WAIT = { top: 24, height: 2 };
/** Failures come last, so that nothing hides one. */
const LAYERS = ["created", "finished", "cancelled", "started", "failed"];
/** Of a pixel. Even a task that took no time leaves this much. */
const TRACE = 0.01;

export class Painter {
  palette = makePalette();
  #shading = new Shading();

  /** @param {HTMLCanvasElement} canvas @param {Chart} chart */
  paint(canvas, chart) {
    const [{ camera, height }, { surface, line, muted, font }] = [chart, this.palette];
    const pen = Object.assign(prepare(canvas, camera.width, AXIS + height), { font, textBaseline: "middle" });
    const scale = ticks(camera);
    fill(pen, surface, 0, 0, camera.width, AXIS + height);
    for (const { x } of scale) fill(pen, line, x, AXIS, 1, height);

    const { boxes, outlines } = this.#gather(chart);
    this.#shading.paint(pen);
    for (const look of LAYERS)
      paintBoxes(pen, boxes[look], this.palette, camera.width, chart.source.facts?.kinds ?? []);
    for (const box of outlines) this.#outline(pen, box, chart);
    if (chart.isRunning) fill(pen, muted, Math.round(camera.xOf(chart.source.facts?.now_us ?? 0)), AXIS, 1, height);

    fill(pen, surface, 0, 0, camera.width, AXIS);
    for (const { x, label } of scale) {
      fill(pen, line, x, 6, 1, AXIS - 6);
      pen.fillStyle = muted;
      if (x >= 0 && x + 5 + label.length * LETTER_WIDTH < camera.width) pen.fillText(label, x + 5, AXIS / 2);
    }
  }

  /** Fills the shading, and gives what is drawn one by one. @param {Chart} chart */
  #gather({ camera, rows, sheet, top: scrolled, height, selected, cursor, hovered }) {
    const [{ from, to, width }, perTime] = [camera, 1 / camera.pixel];
    const places = rows.between(scrolled, scrolled + height);
    const [computing, transfers, waits] = [new Cover(width), new Cover(width), new Cover(width)];
    /** @type {Record<string, Box[]>} */
    const boxes = Object.fromEntries(LAYERS.map((look) => [look, []]));
    /** @type {Box[]} */
    const outlines = [];
    this.#shading.clear(width, 3 * places.length);
    for (const { worker, row, top } of places) {
      const track = sheet?.track(worker, row);
      if (!track) continue;
      const [y, band] = [AXIS + top - scrolled, row === QUEUE ? QUEUE_BAND : BAND];
      const [first, end] = track.placesNear(from, to);
      for (let place = first; place < end; place++) {
        const bar = track.bars[place];
        const left = (bar.started - from) * perTime;
        const right = (bar.computed - from) * perTime;
        if (row !== QUEUE) {
          const fetched = (bar.fetched - from) * perTime;
          transfers.add((bar.leased - from) * perTime, fetched, 1);
          transfers.add(right, (bar.ended - from) * perTime, 1);
          if (bar.count > 1) transfers.add(left, right, bar.transfer);
          waits.add(fetched, left, 1);
        }
        if (bar.look === "finished" && (bar.count > 1 || right - left < BOX_WIDTH_MIN)) {
          computing.add(left, Math.max(right, left + TRACE), Math.max(bar.busy, TRACE));
        } else if (right >= -BOX_WIDTH_MIN && left <= width) {
          addBox(boxes[bar.look], { bar, count: bar.count, left, right, top: y + band.top, height: band.height });
        }
        const isPointedAt = (cursor && isSameAttempt(bar, cursor.bar)) || bar === hovered?.bar;
        if (isPointedAt || (bar.task === selected && bar.count === 1)) {
          outlines.push({ bar, count: 1, left, right, top: y + band.top, height: band.height });
        }
      }
      this.#shading.add(computing, this.palette.looks.finished.rgb, y + band.top, band.height);
      this.#shading.add(waits, this.palette.looks.created.rgb, y + WAIT.top, WAIT.height);
      this.#shading.add(transfers, this.palette.transfer, y + TRANSFER.top, TRANSFER.height);
    }
    return { boxes, outlines };
  }

  /** Around the whole lease, and more strongly around the computing. @param {CanvasRenderingContext2D} pen @param {Box} box @param {Chart} chart */
  #outline(pen, { bar, left, right, top, height }, { camera, selected }) {
    /** @param {number} x */
    const near = (x) => Math.round(Math.min(Math.max(x, -9), camera.width + 9));
    const [leased, ended] = [near(camera.xOf(bar.leased)), near(camera.xOf(bar.ended))];
    Object.assign(pen, { strokeStyle: this.palette.text, lineWidth: 1 });
    if (bar.cores)
      pen.strokeRect(leased - 0.5, top - BAND.top + TRANSFER.top - 0.5, ended - leased + 1, TRANSFER.height + 1);
    pen.lineWidth = bar.task === selected ? 3 : 1;
    pen.strokeRect(near(left) - 0.5, top - 0.5, Math.max(near(right) - near(left), 2), height + 1);
  }
}
