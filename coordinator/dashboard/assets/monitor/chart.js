// The chart's state: what is in view, what is pointed at, and when to load and draw.

import { isReport } from "gleaner/api.js";
import { firstRowOf, isSameAttempt } from "gleaner/monitor/bars.js";
import { Camera } from "gleaner/monitor/camera.js";
import { Painter } from "gleaner/monitor/painter.js";
import { CORE_ROW, HEADING, Rows } from "gleaner/monitor/rows.js";
import { Source } from "gleaner/monitor/source.js";

/** @typedef {import("gleaner/monitor/bars.js").Bar} Bar */
/** @typedef {import("gleaner/monitor/rows.js").Place & { bar: Bar }} Spot */

const HEIGHT_MAX = 480;
/** Detail is loaded once the view has rested for this long, so that no answer is read in mid-gesture. */
const REST_MS = 120;
const SEEN_WIDTH_MIN = 4;

export class Chart {
  camera = new Camera();
  rows = new Rows();
  painter = new Painter();
  isRunning = false;
  /** How far the rows are scrolled. */
  top = 0;
  /** @type {import("gleaner/monitor/sheet.js").Sheet | undefined} */
  sheet;
  /** @type {number | null | undefined} */
  selected;
  /** The keyboard's. @type {Spot | undefined} */
  cursor;
  /** @type {Spot | undefined} */
  hovered;
  /** @type {(task: number) => void} */
  onSelect = () => {};
  #onFrame;
  #frame = 0;
  #rest = 0;
  #isClosed = false;

  /** @param {number} job @param {() => void} onFrame */
  constructor(job, onFrame) {
    this.source = new Source(job);
    this.#onFrame = onFrame;
  }

  get height() {
    return Math.min(this.rows.height, HEIGHT_MAX);
  }

  get isBusy() {
    return !this.source.error && (this.source.isLoading || this.source.lacking(this.#sight()) !== undefined);
  }

  refresh() {
    this.source.expire();
    this.#load();
  }

  /** After any change of the view. */
  moved() {
    this.top = Math.round(Math.max(Math.min(this.top, this.rows.height - this.height), 0));
    this.hovered = undefined;
    clearTimeout(this.#rest);
    this.#rest = setTimeout(() => {
      this.#rest = 0;
      this.#load();
    }, REST_MS);
    this.redraw();
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.sheet = this.source.best(this.#sight());
      [this.cursor, this.hovered] = [this.#renewed(this.cursor), this.#renewed(this.hovered)];
      this.#onFrame();
    });
  }

  close() {
    this.#isClosed = true;
    cancelAnimationFrame(this.#frame);
  }

  /** About the keyboard's bar, or else the present, or else the middle. @param {number} factor */
  zoom(factor) {
    const { camera, cursor } = this;
    const isSeen = cursor && cursor.bar.started >= camera.from && cursor.bar.started <= camera.to;
    const isFollowing = this.isRunning && camera.isAtPresent;
    camera.zoom(factor, isSeen ? cursor.bar.started : camera.from + camera.span / 2);
    this.show(isFollowing && !isSeen ? Infinity : camera.from);
  }

  /** @param {number} from @param {number} [span] */
  show(from, span) {
    this.camera.show(from, span);
    this.moved();
  }

  /** Selects its task, or opens a merged bar up. @param {Bar} bar */
  choose(bar) {
    const length = bar.computed - bar.started;
    if (bar.count > 1 && !isReport) return this.show(bar.started - length / 4, 1.5 * length);
    this.selected = bar.task;
    this.onSelect(bar.task);
    this.redraw();
  }

  /** For a task that was chosen elsewhere. @param {number | null | undefined} task */
  async select(task) {
    if (task === this.selected) return;
    this.selected = task;
    this.redraw();
    // Without an answer the view only stays where it is.
    const bar = task ? await this.source.find(task).catch(() => undefined) : undefined;
    if (!bar || task !== this.selected) return;
    const length = bar.computed - bar.started;
    if (length < SEEN_WIDTH_MIN * this.camera.pixel) this.camera.show(bar.started - 20 * length, 40 * length);
    this.reveal({ worker: bar.worker, row: firstRowOf(bar), bar });
  }

  /** @param {Spot} spot */
  reveal(spot) {
    const [{ camera }, { started, computed }, top] = [this, spot.bar, this.rows.topOf(spot)];
    this.top = Math.min(Math.max(this.top, top + CORE_ROW - this.height), top - HEADING);
    const isSeen = computed >= camera.from + camera.pixel && started <= camera.to - camera.pixel;
    this.show(isSeen ? camera.from : (started + computed - camera.span) / 2);
  }

  async #load() {
    const [{ source }, sight] = [this, this.#sight()];
    const sheet = source.isLoading || this.#rest || this.#isClosed ? undefined : source.lacking(sight);
    if (!sheet) return;
    await source.load(sheet, sight);
    this.rows.extend(source.workers);
    this.camera.advance(source.facts?.now_us ?? 0);
    this.redraw();
    if (!source.error) this.#load();
  }

  /** @returns {import("gleaner/monitor/source.js").Sight} */
  #sight() {
    const [{ from, to, span, pixel, isAtPresent }, { top, height, rows }] = [this.camera, this];
    /** @param {number} margin in screens */
    const area = (margin) => {
      const [fromWorker, toWorker] = rows.workersBetween(top - margin * height, top + (1 + margin) * height);
      const end = isAtPresent ? Infinity : Math.ceil(to + margin * span);
      return { from: Math.max(Math.floor(from - margin * span), 0), to: end, fromWorker, toWorker };
    };
    return { seen: area(0), around: area(0.5), pixel };
  }

  /** The same attempt as it is now known, if it is still in that row. @param {Spot | undefined} spot */
  #renewed(spot) {
    if (!spot?.bar.isOpen) return spot;
    const bar = this.sheet?.track(spot.worker, spot.row)?.bars.findLast((bar) => isSameAttempt(bar, spot.bar));
    return bar && { ...spot, bar };
  }
}
