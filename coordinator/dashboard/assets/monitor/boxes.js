// Bars that are drawn one by one, with their patterns, glyphs and labels.

import { fill, GLYPH, INK, LETTER_WIDTH } from "gleaner/monitor/palette.js";

/** @typedef {import("gleaner/monitor/bars.js").Bar} Bar */
/** In pixels. @typedef {{ bar: Bar, count: number, left: number, right: number, top: number, height: number }} Box */

/** A narrower bar is too small for a pattern. If it has finished it is only a shade, and otherwise a mark. */
export const BOX_WIDTH_MIN = 5;
const MARK_WIDTH = 2;
/** A failure's mark stands out above and below its row's other bars. */
const FAILURE_OVERHANG = 2;
/** Where narrow bars crowd, only some get a glyph, which would otherwise hide them. */
const GLYPH_GAP_MIN = 64;

/** Joins those that overlap or are too close to tell apart, so that their number is bounded by the pixels. @param {Box[]} boxes @param {Box} box */
export function addBox(boxes, box) {
  const last = boxes.at(-1);
  const isTiny = box.right - box.left < BOX_WIDTH_MIN;
  const joins = last?.top === box.top && box.left < last.right + (isTiny ? MARK_WIDTH : -BOX_WIDTH_MIN);
  if (last && joins && box.bar.look !== "finished") {
    last.right = Math.max(last.right, box.right);
    last.count += box.count;
  } else boxes.push(box);
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Box[]} boxes of one look, row by row
 * @param {import("gleaner/monitor/palette.js").Palette} palette @param {number} chartWidth @param {string[]} kinds
 */
export function paintBoxes(pen, boxes, { looks, surface }, chartWidth, kinds) {
  if (!boxes.length) return;
  const { look } = boxes[0].bar;
  const { colour, fill: pattern, glyph } = looks[look];
  const placed = boxes.map(({ bar, count, left, right, top, height }) => {
    const x = Math.round(Math.max(left, -1));
    const width = Math.max(Math.round(Math.min(right, chartWidth + 2)) - x - 1, MARK_WIDTH);
    return { bar, count, x, top, width, height };
  });
  const overhang = look === "failed" ? FAILURE_OVERHANG : 0;
  pen.fillStyle = colour;
  for (const { x, top, width, height } of placed) {
    if (width < BOX_WIDTH_MIN) pen.fillRect(x, top - overhang, width, height + 2 * overhang);
  }
  pen.fillStyle = pattern;
  for (const { x, top, width, height } of placed) {
    if (width >= BOX_WIDTH_MIN) pen.fillRect(x, top, width, height);
  }

  let lastGlyph = { x: 0, top: -1 };
  for (const { bar, count, x, top, width, height } of placed) {
    const [glyphTop, label] = [top + Math.floor((height - GLYPH) / 2), labelOf(bar, count, kinds, width)];
    if (label) {
      if (pattern !== colour) fill(pen, colour, x + 2, glyphTop, GLYPH + 4 + label.length * LETTER_WIDTH, GLYPH);
      pen.fillStyle = INK;
      pen.fillText(label, x + GLYPH + 4, top + height / 2 + 0.5);
    }
    if (width >= GLYPH + 4) {
      // Times come from two clocks, so neighbours may overlap a little.
      if (look === "finished") fill(pen, surface, x - 1, top, 1, height);
      pen.drawImage(glyph, x + 2, glyphTop, GLYPH, GLYPH);
    } else if (look !== "finished" && (top !== lastGlyph.top || x > lastGlyph.x + GLYPH_GAP_MIN)) {
      pen.drawImage(glyph, x + Math.round((width - GLYPH) / 2), glyphTop, GLYPH, GLYPH);
      lastGlyph = { x, top };
    }
  }
}

/** The longest that fits. @param {Bar} bar @param {number} count @param {string[]} kinds @param {number} width */
function labelOf({ task, kind }, count, kinds, width) {
  const letters = (width - GLYPH - 8) / LETTER_WIDTH;
  if (letters < 1) return undefined;
  const labels = count > 1 ? [`${count} attempts`] : [`${kinds[kind]} ${task}`.trim(), `${task}`];
  return labels.find((label) => label.length <= letters);
}
