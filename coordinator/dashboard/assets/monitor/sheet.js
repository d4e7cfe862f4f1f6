// The bars of one stretch of time and of some workers, as detailed as one answer can be.

import { firstRowOf, readBars, Track } from "gleaner/monitor/bars.js";

/** `to` is infinite if it takes in the present. @typedef {{ from: number, to: number, fromWorker: number, toWorker: number }} Area */

export class Sheet {
  /** @type {Map<number, Map<number, Track>>} */
  #workers = new Map();
  /** @type {number | undefined} */
  cursor;
  now = 0;
  mergedWithin = 0;
  endedBars = 0;
  /** The source's, when this was last brought up to date. */
  version = -1;

  /** @param {Area} area */
  constructor(area) {
    this.area = area;
  }

  /** @param {number} worker @param {number} row */
  track(worker, row) {
    return this.#workers.get(worker)?.get(row);
  }

  tracks() {
    return [...this.#workers.values()].flatMap((rows) => [...rows.values()]);
  }

  /** @param {Area} area */
  covers({ from, to, fromWorker, toWorker }) {
    const own = this.area;
    return own.from <= from && to <= own.to && own.fromWorker <= fromWorker && toWorker <= own.toWorker;
  }

  /** @param {Schema<"Timeline">} answer */
  take(answer) {
    for (const track of this.tracks()) track.bars = track.bars.filter((bar) => !bar.isOpen);
    for (const bar of readBars(answer.ended, false).concat(readBars(answer.open, true))) {
      const first = firstRowOf(bar);
      for (let row = first; row < first + Math.max(bar.cores, 1); row++) this.#trackFor(bar.worker, row).add(bar);
    }
    for (const track of this.tracks()) track.sort();
    [this.cursor, this.now] = [answer.cursor, answer.now_us];
    this.endedBars += answer.ended.task.length;
    this.mergedWithin = Math.max(this.mergedWithin, answer.merged_us);
  }

  /** @param {number} worker @param {number} row */
  #trackFor(worker, row) {
    const rows = this.#workers.get(worker) ?? new Map();
    if (!rows.size) this.#workers.set(worker, rows);
    if (!rows.has(row)) rows.set(row, new Track());
    return rows.get(row);
  }
}
