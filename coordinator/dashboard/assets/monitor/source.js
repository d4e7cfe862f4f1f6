// Loading as much of a timeline as the screen can show, and keeping it current.

import { get, isReport } from "gleaner/api.js";
import { readBars } from "gleaner/monitor/bars.js";
import { Sheet } from "gleaner/monitor/sheet.js";

/** @typedef {import("gleaner/monitor/sheet.js").Area} Area */
/** What is on the screen, and what would be loaded around it. @typedef {{ seen: Area, around: Area, pixel: number }} Sight */

const BARS_PER_ANSWER = 20_000;
const BARS_PER_SECOND = { least: 500, most: 2000 };
/** Merging within this width is not worth undoing. */
const FINE_PIXELS = 2;
/** More than fit on the screen. */
const FIRST_WORKERS = 16;
/** A sheet is loaded anew only if that makes it this much finer. */
const GAIN_MIN = 1.5;

export class Source {
  /** @type {Schema<"TimelineWorker">[]} */
  workers = [];
  /** @type {Omit<Schema<"Timeline">, "workers" | "ended" | "open"> | undefined} */
  facts;
  /** @type {Error | undefined} */
  error;
  isLoading = false;
  /** The latest, and then the one of the longest time, which is shown until another has come. @type {Sheet[]} */
  sheets = [];
  #version = 0;
  #path;

  /** @param {number} job */
  constructor(job) {
    this.#path = `/api/jobs/${job}/timeline`;
  }

  /** The job may have gone on. */
  expire() {
    this.#version++;
  }

  /** @param {Sight} sight @returns {Sheet | undefined} */
  best(sight) {
    const covering = this.sheets.filter((sheet) => sheet.covers(sight.seen));
    return covering.find((sheet) => this.#isFine(sheet, sight)) ?? covering[0] ?? this.sheets[0];
  }

  /** The sheet that must be loaded or brought up to date, if any. @param {Sight} sight */
  lacking(sight) {
    const best = this.best(sight);
    if (!best)
      return new Sheet({ from: 0, to: Infinity, fromWorker: 0, toWorker: isReport ? Infinity : FIRST_WORKERS });
    if (isReport) return undefined;
    if (!best.covers(sight.seen) || !this.#isFine(best, sight)) return new Sheet(sight.around);
    if (best.version === this.#version) return undefined;
    return best.endedBars > 2 * BARS_PER_ANSWER ? new Sheet(sight.around) : best;
  }

  /** @param {Sheet} sheet @param {Sight} sight */
  async load(sheet, sight) {
    const [{ from, to, fromWorker, toWorker }, version] = [sheet.area, this.#version];
    this.isLoading = true;
    try {
      /** @type {Schema<"Timeline">} */
      const answer = await get(this.#path, {
        from_us: from,
        to_us: to === Infinity ? null : to,
        from_worker: fromWorker,
        to_worker: toWorker,
        known_workers: this.workers.length,
        cursor: sheet.cursor,
        limit: sheet.cursor === undefined ? BARS_PER_ANSWER : this.#limitOfUpdate(sheet, sight),
      });
      const { workers, ended, open, ...facts } = answer;
      [this.workers, this.facts, this.error] = [this.workers.concat(workers), facts, undefined];
      sheet.take(answer);
      sheet.version = version;
      this.#keep(sheet);
    } catch (error) {
      this.error = /** @type {Error} */ (error);
    }
    this.isLoading = false;
  }

  /** Its last attempt, even if that is merged or far from the screen. @param {number} task */
  async find(task) {
    /** @type {Schema<"Timeline">} */
    const { ended, open } = await get(this.#path, { task, known_workers: this.workers.length });
    const bars = readBars(ended, false).concat(readBars(open, true));
    return bars.findLast((bar) => bar.task === task && bar.worker < this.workers.length);
  }

  /** @param {Sheet} sheet */
  #keep(sheet) {
    const widest = [sheet, ...this.sheets].reduce((one, other) =>
      this.#length(other.area) > this.#length(one.area) ? other : one,
    );
    if (!this.sheets.includes(sheet)) this.sheets = [...new Set([sheet, widest])];
  }

  /** @param {Sheet} sheet @param {Sight} sight */
  #isFine(sheet, { around, pixel }) {
    return sheet.mergedWithin <= FINE_PIXELS * pixel || this.#size(sheet.area) <= GAIN_MIN * this.#size(around);
  }

  /** No finer than the screen shows, and so few that watching a fast job does not slow it. @param {Sheet} sheet @param {Sight} sight */
  #limitOfUpdate(sheet, { pixel }) {
    const seconds = 1 + Math.max((this.facts?.now_us ?? 0) - sheet.now, 0) / 1e6;
    const fine = (this.#cores(sheet.area) * 1e6) / (FINE_PIXELS * pixel);
    const perSecond = Math.min(Math.max(fine, BARS_PER_SECOND.least), BARS_PER_SECOND.most);
    return Math.min(Math.ceil(seconds * perSecond), BARS_PER_ANSWER);
  }

  /** @param {Area} area */
  #length({ from, to }) {
    return Math.min(to, this.facts?.now_us ?? 0) - from;
  }

  /** @param {Area} area */
  #cores({ fromWorker, toWorker }) {
    return this.workers.slice(fromWorker, toWorker).reduce((sum, worker) => sum + worker.cores, 0);
  }

  /** @param {Area} area */
  #size(area) {
    return Math.max(this.#length(area), 1) * this.#cores(area);
  }
}
