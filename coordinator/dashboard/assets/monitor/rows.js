// Where each worker's heading, cores and queue lie, in pixels from the top of them all.

import { QUEUE } from "gleaner/monitor/bars.js";

export const HEADING = 26;
export const CORE_ROW = 30;
export const QUEUE_ROW = 20;

/** `row` is a core's number, or `QUEUE`. @typedef {{ worker: number, row: number }} Place */

export class Rows {
  /** Of each worker, and then the bottom. */
  tops = [0];
  /** @type {Schema<"TimelineWorker">[]} */
  workers = [];

  /** @param {Schema<"TimelineWorker">[]} workers those so far, and any more */
  extend(workers) {
    for (const { cores } of workers.slice(this.workers.length)) {
      this.tops.push(this.height + HEADING + cores * CORE_ROW + QUEUE_ROW);
    }
    this.workers = workers;
  }

  get height() {
    return this.tops[this.tops.length - 1];
  }

  /** @param {Place} place */
  topOf({ worker, row }) {
    return row === QUEUE ? this.tops[worker + 1] - QUEUE_ROW : this.tops[worker] + HEADING + row * CORE_ROW;
  }

  /** The first of them, and the one after the last. @param {number} top @param {number} bottom */
  workersBetween(top, bottom) {
    return [this.#workerAt(top), Math.min(this.#workerAt(bottom) + 1, this.workers.length)];
  }

  /** @param {number} top @param {number} bottom @returns {(Place & { top: number })[]} */
  between(top, bottom) {
    const [first, end] = this.workersBetween(top, bottom);
    const places = [];
    for (let worker = first; worker < end; worker++) {
      const coresTop = this.topOf({ worker, row: 0 });
      const endRow = Math.min(this.workers[worker].cores, (bottom - coresTop) / CORE_ROW);
      for (let row = Math.max(0, Math.floor((top - coresTop) / CORE_ROW)); row < endRow; row++) {
        places.push({ worker, row });
      }
      const queueTop = this.topOf({ worker, row: QUEUE });
      if (queueTop < bottom && queueTop + QUEUE_ROW > top) places.push({ worker, row: QUEUE });
    }
    return places.map((place) => ({ ...place, top: this.topOf(place) }));
  }

  /** The row above or below. @param {Place} place @param {1 | -1} step @returns {Place | undefined} */
  beside({ worker, row }, step) {
    const { cores } = this.workers[worker];
    const next = (row === QUEUE ? cores : row) + step;
    if (next >= 0 && next <= cores) return { worker, row: next === cores ? QUEUE : next };
    return this.workers[worker + step] && { worker: worker + step, row: step > 0 ? 0 : QUEUE };
  }

  /** @param {number} y */
  #workerAt(y) {
    let [low, high] = [0, Math.max(this.workers.length - 1, 0)];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.tops[middle] <= y) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}
