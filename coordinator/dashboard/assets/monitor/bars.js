// Attempts, from the API's columns. Times are in microseconds since the job's start.

/** @typedef {"created" | "started" | "finished" | "failed" | "cancelled"} Look */

/**
 * It is fetched from `leased` to `fetched`, waits until `started`, computes until `computed` and is delivered until `ended`.
 * One that had no core is drawn whole, so for it `started` and `computed` are its ends.
 * @typedef {{ task: number, attempt: number, kind: number, state: Schema<"AttemptState">, look: Look, count: number,
 *   worker: number, firstCore: number, cores: number, isOpen: boolean, busy: number, transfer: number,
 *   leased: number, fetched: number, started: number, computed: number, ended: number }} Bar
 */

/** @type {Record<Schema<"AttemptState">, Look>} */
const LOOKS = {
  created: "created",
  started: "started",
  finished: "finished",
  failed: "failed",
  lost: "failed",
  handed_back: "cancelled",
  outrun: "cancelled",
  cancelled: "cancelled",
};

/** @param {Schema<"TimelineBars">} table @param {boolean} isOpen @returns {Bar[]} */
export function readBars(table, isOpen) {
  return table.task.map((task, row) => {
    const [leased, cores] = [table.leased_us[row], table.cores[row]];
    const fetched = leased + table.fetch_us[row];
    const started = fetched + table.wait_us[row];
    const computed = started + table.compute_us[row];
    const ended = computed + table.deliver_us[row];
    return {
      task,
      attempt: table.attempt[row],
      kind: table.kind[row],
      state: table.state[row],
      look: LOOKS[table.state[row]],
      count: table.count[row],
      worker: table.worker[row],
      firstCore: table.first_core[row],
      cores,
      isOpen,
      busy: table.busy_percent[row] / 100,
      transfer: table.transfer_percent[row] / 100,
      leased,
      fetched,
      started: cores ? started : leased,
      computed: cores ? computed : ended,
      ended,
    };
  });
}

/** @param {Bar} one @param {Bar} other */
export const isSameAttempt = (one, other) => one.task === other.task && one.attempt === other.attempt;

/** A worker's rows are numbered by their cores, and this one has the attempts without a core. */
export const QUEUE = -1;

/** @param {Bar} bar */
export const firstRowOf = (bar) => (bar.cores ? bar.firstCore : QUEUE);

/** The bars of one row, by their starts. */
export class Track {
  /** @type {Bar[]} */
  bars = [];
  /** How far any bar reaches before and after its start. */
  #before = 0;
  #after = 0;

  /** @param {Bar} bar */
  add(bar) {
    this.bars.push(bar);
    this.#before = Math.max(this.#before, bar.started - bar.leased);
    this.#after = Math.max(this.#after, bar.ended - bar.started);
  }

  sort() {
    this.bars.sort((one, other) => one.started - other.started || one.task - other.task);
  }

  /** The places of all that may show between two times. @param {number} from @param {number} to */
  placesNear(from, to) {
    return [this.placeAt(from - this.#after), this.placeAt(to + this.#before + 1)];
  }

  /** The place of the first that starts at this time or later. @param {number} time */
  placeAt(time) {
    let [low, high] = [0, this.bars.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.bars[middle].started < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * The bar that is drawn on top at this time, or else the nearest within `reach`.
   * @param {number} time @param {number} reach @param {boolean} [countsTransfers]
   */
  barAt(time, reach, countsTransfers) {
    /** @param {Bar} bar */
    const gap = (bar) =>
      countsTransfers
        ? Math.max(bar.leased - time, time - bar.ended)
        : Math.max(bar.started - time, time - bar.computed);
    /** @param {Bar} bar */
    const isSpeck = (bar) => bar.look === "failed" && Number.isFinite(reach) && bar.computed - bar.started < reach;
    /** @param {Bar} bar */
    const rank = (bar) => (isSpeck(bar) ? -1 : Math.max(0, gap(bar)));
    const near = this.bars.slice(...this.placesNear(time - reach, time + reach)).filter((bar) => gap(bar) <= reach);
    return near.length ? near.reduce((best, bar) => (rank(bar) < rank(best) ? bar : best)) : undefined;
  }
}
