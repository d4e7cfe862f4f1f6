// Each state's colour, pattern and glyph.

import { cssColour } from "gleaner/theme.js";

/** @typedef {import("gleaner/monitor/bars.js").Look} Look */
/** @typedef {{ colour: string, rgb: number[], fill: CanvasPattern | string, glyph: HTMLCanvasElement }} Paint */
/** @typedef {ReturnType<typeof makePalette>} Palette */

/** Dark enough for every state's colour, in both themes. */
export const INK = "#0b1014";
export const GLYPH = 12;
export const LETTER_WIDTH = 6.8;
const TILE = 6;

/** Strokes on a tile, and on a glyph's square. @type {Record<Look, { pattern?: string, glyph: string }>} */
const MARKS = {
  created: { pattern: "M1 1.5h1M4 4.5h1", glyph: "M6 3a3 3 0 1 0 0 6 3 3 0 0 0 0-6" },
  started: { pattern: "M-1 7L7-1M-1 1l2-2M5 7l2-2", glyph: "M4 3v6l5-3z" },
  finished: { glyph: "M2.8 6.3l2.2 2.2 4.3-4.8" },
  failed: { pattern: "M0 0l6 6M6 0L0 6", glyph: "M3.3 3.3l5.4 5.4M8.7 3.3L3.3 8.7" },
  cancelled: { pattern: "M0 1.5h6M0 4.5h6", glyph: "M6 2.4a3.6 3.6 0 1 0 0 7.2 3.6 3.6 0 0 0 0-7.2M3.5 3.5l5 5" },
};

export const LOOKS = /** @type {Look[]} */ (Object.keys(MARKS));

export function makePalette() {
  const looks = /** @type {Record<Look, Paint>} */ (Object.fromEntries(LOOKS.map((look) => [look, makePaint(look)])));
  const [surface, line, text, muted] = ["--surface", "--line", "--text", "--muted"].map(cssColour);
  const transfer = rgbOf(cssColour("--transfer"));
  return { looks, transfer, surface, line, text, muted, font: `11px ${cssColour("--font")}` };
}

/** Sizes a canvas for the screen, and has it drawn on in CSS pixels. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function prepare(canvas, width, height) {
  const [across, down] = [width, height].map((length) => Math.max(Math.round(length * devicePixelRatio), 1));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(across / width, 0, 0, down / height, 0, 0);
  return pen;
}

/** @param {CanvasRenderingContext2D} pen @param {string} colour @param {[number, number, number, number]} rectangle */
export function fill(pen, colour, ...rectangle) {
  pen.fillStyle = colour;
  pen.fillRect(...rectangle);
}

/** @param {Look} look @returns {Paint} */
function makePaint(look) {
  const [colour, { pattern, glyph }] = [cssColour(`--${look}`), MARKS[look]];
  const tile = pattern ? square(TILE, colour, pattern, `${INK}55`, 1) : undefined;
  const repeated = tile?.getContext("2d")?.createPattern(tile, "repeat");
  if (tile) repeated?.setTransform(new DOMMatrix().scale(TILE / tile.width));
  return { colour, rgb: rgbOf(colour), fill: repeated ?? colour, glyph: square(GLYPH, colour, glyph, INK, 1.4) };
}

/** @param {number} side @param {string} colour @param {string} strokes @param {string} strokeStyle @param {number} lineWidth */
function square(side, colour, strokes, strokeStyle, lineWidth) {
  const canvas = document.createElement("canvas");
  const pen = Object.assign(prepare(canvas, side, side), {
    fillStyle: colour,
    strokeStyle,
    lineWidth,
    lineJoin: "round",
  });
  pen.fillRect(0, 0, side, side);
  pen.stroke(new Path2D(strokes));
  return canvas;
}

/** @param {string} colour */
const rgbOf = (colour) => [1, 3, 5].map((place) => Number.parseInt(colour.slice(place, place + 2), 16));
