import { GLYPH, LOOKS, prepare } from "gleaner/monitor/palette.js";
import { html } from "gleaner/ui.js";
import { useLayoutEffect, useRef } from "preact/hooks";

const SWATCH = { width: 32, height: 16 };

/** @param {{ palette: import("gleaner/monitor/palette.js").Palette }} props */
export const Legend = ({ palette }) => html`<ul class="gantt-legend" aria-label="Legend">
  ${LOOKS.map((look) => html`<li><${Swatch} paint=${palette.looks[look]} />${look}</li>`)}
  <li><span class="gantt-transfer" />transfer</li>
  <li><span class="gantt-wait" />waiting for a core</li>
</ul>`;

/** @param {{ paint: import("gleaner/monitor/palette.js").Paint }} props */
function Swatch({ paint }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  useLayoutEffect(() => {
    if (!canvas.current) return;
    const pen = Object.assign(prepare(canvas.current, SWATCH.width, SWATCH.height), { fillStyle: paint.fill });
    pen.fillRect(0, 0, SWATCH.width, SWATCH.height);
    pen.drawImage(paint.glyph, 2, 2, GLYPH, GLYPH);
  }, [paint]);
  return html`<canvas ref=${canvas} style=${{ width: `${SWATCH.width}px`, height: `${SWATCH.height}px` }} />`;
}
