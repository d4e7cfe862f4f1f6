// The fills of a chart's series. Each has a texture of its own, so that colour is not needed to tell them apart.

import { cssColour, useTheme } from "gleaner/theme.js";
import { html } from "gleaner/ui.js";
import { useLayoutEffect, useRef } from "preact/hooks";

const TILE_PX = 6;
const SWATCH_PX = 12;

/** Each is a colour token, the strength of its wash, and a path on the tile. */
const TEXTURES = {
  solid: { token: "--accent", wash: 0.8, path: "" },
  dotted: { token: "--finished", wash: 0.14, path: "M1 1.5h1M4 4.5h1" },
  hatched: { token: "--started", wash: 0.2, path: "M-1 1l2-2M0 6l6-6M5 7l2-2" },
  ruled: { token: "--created", wash: 0.14, path: "M0 3.5h6" },
};

/** @typedef {keyof typeof TEXTURES} Texture */

/** @param {Texture} texture */
export const colourOf = (texture) => cssColour(TEXTURES[texture].token);

/** It is opaque, so that each series of a stack hides the taller one behind it. @param {Texture} texture */
export function patternOf(texture) {
  const side = Math.round(TILE_PX * devicePixelRatio);
  const tile = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.scale(side / TILE_PX, side / TILE_PX);
  pen.fillStyle = cssColour("--surface");
  pen.fillRect(0, 0, TILE_PX, TILE_PX);
  pen.fillStyle = pen.strokeStyle = colourOf(texture);
  pen.stroke(new Path2D(TEXTURES[texture].path));
  pen.globalAlpha = TEXTURES[texture].wash;
  pen.fillRect(0, 0, TILE_PX, TILE_PX);
  return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

/** @param {{ texture: Texture }} props */
export function Swatch({ texture }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const side = Math.round(SWATCH_PX * devicePixelRatio);
  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (pen) Object.assign(pen, { fillStyle: patternOf(texture) }).fillRect(0, 0, side, side);
  }, [texture, side, useTheme()]);
  return html`<canvas ref=${canvas} class="series-swatch" width=${side} height=${side} aria-hidden="true"
    style=${{ borderColor: `var(${TEXTURES[texture].token})` }} />`;
}
