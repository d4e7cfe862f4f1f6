// Strips in which each pixel is as strong as the share of its time that is taken up.
// They cost the same to draw however many spans they hold.

/** Even the shortest span can be seen. */
const STRENGTH_MIN = 0.35;

export class Shading {
  #canvas = document.createElement("canvas");
  #image = new ImageData(1, 1);
  /** @type {{ top: number, height: number }[]} */
  #strips = [];

  /** @param {number} width @param {number} stripsMax */
  clear(width, stripsMax) {
    if (this.#image.width !== width || this.#image.height < stripsMax) {
      this.#image = new ImageData(width, Math.max(stripsMax, 1));
      Object.assign(this.#canvas, { width, height: this.#image.height });
    }
    this.#strips = [];
  }

  /** Empties the cover for its next use. @param {Cover} cover @param {number[]} rgb @param {number} top @param {number} height */
  add(cover, [red, green, blue], top, height) {
    if (cover.isEmpty) return;
    const { data, width } = this.#image;
    let [share, place] = [0, 4 * width * this.#strips.length];
    for (let x = 0; x < width; x++) {
      share += cover.steps[x];
      data[place++] = red;
      data[place++] = green;
      data[place++] = blue;
      data[place++] = share > 1e-7 ? 255 * (STRENGTH_MIN + (1 - STRENGTH_MIN) * share) : 0;
    }
    cover.clear();
    this.#strips.push({ top, height });
  }

  /** @param {CanvasRenderingContext2D} pen */
  paint(pen) {
    const { width } = this.#image;
    this.#canvas.getContext("2d")?.putImageData(this.#image, 0, 0);
    pen.imageSmoothingEnabled = false;
    for (const [line, { top, height }] of this.#strips.entries()) {
      pen.drawImage(this.#canvas, 0, line, width, 1, 0, top, width, height);
    }
  }
}

/** How much of each pixel some spans cover, kept as the steps from one pixel to the next. */
export class Cover {
  isEmpty = true;

  /** @param {number} width */
  constructor(width) {
    this.width = width;
    this.steps = new Float64Array(width + 2);
  }

  /** @param {number} left @param {number} right @param {number} weight */
  add(left, right, weight) {
    if (right <= left || right <= 0 || left >= this.width) return;
    this.#step(Math.max(left, 0), weight);
    this.#step(Math.min(right, this.width), -weight);
    this.isEmpty = false;
  }

  clear() {
    this.steps.fill(0);
    this.isEmpty = true;
  }

  /** @param {number} x @param {number} weight */
  #step(x, weight) {
    const pixel = Math.floor(x);
    this.steps[pixel] += weight * (1 - (x - pixel));
    this.steps[pixel + 1] += weight * (x - pixel);
  }
}
