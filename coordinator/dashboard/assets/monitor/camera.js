// Which stretch of time is shown, in microseconds.

const SPAN_MIN = 200;
/** So that the last bar does not touch the edge. */
const MARGIN = 0.015;

export class Camera {
  from = 0;
  span = SPAN_MIN;
  /** In pixels. */
  width = 1;
  #present = 0;

  get to() {
    return this.from + this.span;
  }

  /** The time that one pixel stands for. */
  get pixel() {
    return this.span / this.width;
  }

  get isWhole() {
    return this.span >= this.#spanMax;
  }

  get isClosest() {
    return this.span <= SPAN_MIN;
  }

  get isAtPresent() {
    return this.to >= this.#present;
  }

  get #spanMax() {
    return Math.max(this.#present / (1 - MARGIN), SPAN_MIN);
  }

  /** If the whole job or its present was in view, it stays so. @param {number} present */
  advance(present) {
    const [wasWhole, wasAtPresent] = [this.isWhole, this.isAtPresent];
    this.#present = present;
    this.show(wasAtPresent ? Infinity : this.from, wasWhole ? Infinity : this.span);
  }

  /** As nearly as the job's length allows. @param {number} from @param {number} [span] */
  show(from, span = this.span) {
    this.span = Math.min(Math.max(span, SPAN_MIN), this.#spanMax);
    this.from = Math.max(Math.min(from, this.#present - this.span * (1 - MARGIN)), 0);
  }

  /** @param {number} factor above 1 to come closer @param {number} time what stays in its place */
  zoom(factor, time) {
    const span = Math.max(this.span / factor, SPAN_MIN);
    this.show(time - ((time - this.from) * span) / this.span, span);
  }

  /** @param {number} time */
  xOf(time) {
    return (time - this.from) / this.pixel;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + x * this.pixel;
  }
}
