// A DAG that is too large to draw, as a bar for each tier or run of tiers.

import { count, counted } from "gleaner/format.js";
import { itemAttributes } from "gleaner/graph/focus.js";
import { GLYPHS, inWords, present, totalOf } from "gleaner/graph/states.js";
import Viewport from "gleaner/graph/viewport.js";
import { html } from "gleaner/ui.js";

/** @typedef {Schema<"Band">} Band */

const SIZE = { width: 1000, height: 230 };
const BARS_HEIGHT = 200;
const BAR_WIDTH_MAX = 220;
const LABEL_WIDTH = 110;
const GLYPH_SIZE = 9;

/** @param {{ bands: Band[], selected: number | null, onSelect: (band: number | null) => void }} props */
export default function TierView({ bands, selected, onSelect }) {
  const pitch = Math.min(SIZE.width / bands.length, BAR_WIDTH_MAX);
  const [width, tallest] = [pitch - Math.max(1, pitch / 8), Math.max(...bands.map((band) => totalOf(band.tasks)))];
  const bar = (/** @type {Band} */ band, /** @type {number} */ index) => {
    let top = BARS_HEIGHT;
    const parts = present(band.tasks).map(([state, number]) => {
      const height = (BARS_HEIGHT * number) / tallest;
      top -= height;
      return html`<g key=${state} data-state=${state}>
        <rect class="body" y=${top} width=${width} height=${height} />
        ${height >= GLYPH_SIZE && html`<text x=${width / 2} y=${top + height / 2}>
          ${GLYPHS[state]}${width >= LABEL_WIDTH && ` ${count(number)}`}</text>`}
      </g>`;
    });
    return html`<g key=${index} class="dag-band" transform="translate(${index * pitch} 0)"
      ...${itemAttributes(`band:${index}`, describe(band), index === selected, () => onSelect(index))}>
      <title>${describe(band)}</title>
      ${parts}
      <rect class="ring" x="-1" y="-1" width=${width + 2} height=${BARS_HEIGHT + 2} rx="2" />
    </g>`;
  };
  const labelled = bands.map((band, index) => ({ band, index })).filter(({ index }) => index % Math.ceil(LABEL_WIDTH / pitch) === 0);
  return html`<${Viewport} label="The sort's tiers" size=${{ ...SIZE, width: pitch * bands.length }} onBackground=${() => onSelect(null)}>
    ${bands.map(bar)}
    ${labelled.map(
      ({ band, index }) => html`<text class="dag-heading" x=${index * pitch + width / 2} y=${BARS_HEIGHT + 18}>
        ${band.step === "merge" ? `Tier ${count(band.first_tier)}` : `${band.step}s`}</text>`,
    )}
  <//>`;
}

/** @param {Band} band */
export function describe({ first_tier, last_tier, step, tasks }) {
  const tiers = first_tier === last_tier ? `tier ${count(first_tier)}` : `tiers ${count(first_tier)} to ${count(last_tier)}`;
  return `${counted(totalOf(tasks), step)}${step === "merge" ? ` in ${tiers}` : ""}: ${inWords(tasks)}`;
}
