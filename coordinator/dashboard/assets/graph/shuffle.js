// One shape in place of an edge from every chunk to every bucket.

import { html } from "gleaner/ui.js";

/** Without `leftHeight`, the chunks come from the upload. @typedef {{ left: number, middle: number, leftHeight?: number, rightHeight: number }} ShufflePlace */

export const SHUFFLE_WIDTH = 186;
const MARGIN = 8;
const WAIST = 26;

/** @param {ShufflePlace} props */
export function Shuffle({ left, middle, leftHeight, rightHeight }) {
  const [start, one, centre, other, end] = [0, 1, 2, 3, 4].map(
    (quarter) => left + MARGIN + (quarter * (SHUFFLE_WIDTH - 2 * MARGIN)) / 4,
  );
  const side = (/** @type {number} */ sign) => {
    const [near, mid, far] = [leftHeight ?? WAIST, WAIST, rightHeight].map((height) => middle + (sign * height) / 2);
    return `M${start},${middle} V${near} C${one},${near} ${one},${mid} ${centre},${mid} C${other},${mid} ${other},${far} ${end},${far} V${middle}`;
  };
  return html`<g class="dag-shuffle">
    <path d="${side(1)} ${side(-1)}" /><text x=${centre} y=${middle}>${leftHeight ? "" : "upload and "}shuffle →</text>
  </g>`;
}
