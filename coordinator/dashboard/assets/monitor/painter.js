// Drawing the rows that are in view.

import { AXIS, ticks } from "gleaner/monitor/axis.js";
import { isSameAttempt, QUEUE } from "gleaner/monitor/bars.js";
import { GLYPH, INK, LOOKS, makePalette, prepare } from "gleaner/monitor/palette.js";
import { Cover, Shading } from "gleaner/monitor/shading.js";

/** @typedef {import("gleaner/monitor/bars.js").Bar} Bar */
/** @typedef {import("gleaner/monitor/chart.js").Chart} Chart */
/** @typedef {{ bar: Bar, count: number, left: number, right: number, top: number, height: number }} Box */

/** A core's row has its computing above, and below that its transfers and waits. */
export const BAND = { top: 3, height: 17 };
const QUEUE_BAND = { top: 3, height: 14 };
const TRANSFER = { top: 22, height: 6 };
const WAIT = { top: 24, height: 2 };
/** A narrower bar is too small for a pattern. If it has finished, it is only a shade. */
const BOX_WIDTH_MIN = 5;
const MARK_WIDTH = 3;
/** Of a pixel. Even a task that took no time leaves this much. */
const TRACE = 0.01;
const LETTER_WIDTH = 6.8;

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
    for (const look of LOOKS) this.#paintBoxes(pen, boxes[look], this.palette.looks[look], chart);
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
    const boxes = Object.fromEntries(LOOKS.map((look) => [look, []]));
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
        } else if (right >= -MARK_WIDTH && left <= width) {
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

  /** @param {CanvasRenderingContext2D} pen @param {Box[]} boxes @param {import("gleaner/monitor/palette.js").Paint} paint @param {Chart} chart */
  #paintBoxes(pen, boxes, { colour, fill: pattern, glyph }, { camera, source }) {
    const clipped = boxes.map(({ bar, count, left, right, top, height }) => {
      const x = Math.round(Math.max(left, -1));
      return {
        bar,
        count,
        x,
        top,
        height,
        width: Math.max(Math.round(Math.min(right, camera.width + 2)) - x - 1, MARK_WIDTH),
      };
    });
    pen.fillStyle = pattern;
    for (const { x, top, width, height } of clipped) pen.fillRect(x, top, width, height);
    let lastGlyph = { x: 0, top: -1 };
    for (const { bar, count, x, top, width, height } of clipped) {
      const [glyphTop, label] = [
        top + Math.floor((height - GLYPH) / 2),
        labelOf(bar, count, source.facts?.kinds, width),
      ];
      if (label) {
        if (pattern !== colour) fill(pen, colour, x + 2, glyphTop, GLYPH + 4 + label.length * LETTER_WIDTH, GLYPH);
        pen.fillStyle = INK;
        pen.fillText(label, x + GLYPH + 4, top + height / 2 + 0.5);
      }
      if (width >= GLYPH + 4) {
        // Times come from two clocks, so neighbours may overlap a little.
        fill(pen, this.palette.surface, x - 1, top, 1, height);
        pen.drawImage(glyph, x + 2, glyphTop, GLYPH, GLYPH);
      } else if (bar.look !== "finished" && (top !== lastGlyph.top || x > lastGlyph.x + GLYPH)) {
        pen.drawImage(glyph, x + Math.round((width - GLYPH) / 2), glyphTop, GLYPH, GLYPH);
        lastGlyph = { x, top };
      }
    }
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

/** Joins those that overlap or are too close to tell apart, so that their number is bounded by the pixels. @param {Box[]} boxes @param {Box} box */
function addBox(boxes, box) {
  const last = boxes.at(-1);
  const isTiny = box.right - box.left < BOX_WIDTH_MIN;
  const joins = last?.top === box.top && box.left < last.right + (isTiny ? MARK_WIDTH : -BOX_WIDTH_MIN);
  if (last && joins && box.bar.look !== "finished") {
    last.right = Math.max(last.right, box.right);
    last.count += box.count;
  } else boxes.push(box);
}

/** The longest that fits. @param {Bar} bar @param {number} count @param {string[] | undefined} kinds @param {number} width */
function labelOf({ task, kind }, count, kinds, width) {
  const letters = (width - GLYPH - 8) / LETTER_WIDTH;
  if (letters < 1) return undefined;
  const labels = count > 1 ? [`${count} attempts`] : [`${kinds?.[kind] ?? ""} ${task}`.trim(), `${task}`];
  return labels.find((label) => label.length <= letters);
}

/** @param {CanvasRenderingContext2D} pen @param {string} colour @param {[number, number, number, number]} rectangle */
function fill(pen, colour, ...rectangle) {
  pen.fillStyle = colour;
  pen.fillRect(...rectangle);
}
