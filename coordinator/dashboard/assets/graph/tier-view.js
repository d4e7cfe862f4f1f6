// A DAG that is too large to draw, as a bar for each tier or run of tiers.

import { count, counted } from "gleaner/format.js";
import { itemAttributes } from "gleaner/graph/focus.js";
import { SHUFFLE_WIDTH, Shuffle } from "gleaner/graph/shuffle.js";
import { GLYPHS, inWords, present, totalOf } from "gleaner/graph/states.js";
import Viewport from "gleaner/graph/viewport.js";
import { html } from "gleaner/ui.js";

/** @typedef {Schema<"Band">} Band */

const SIZE = { width: 1080, height: 230 };
const BARS_HEIGHT = 200;
const PITCH_MAX = 160;
const LABEL_WIDTH = 110;
const GLYPH_SIZE = 9;

/** @param {{ dag: Schema<"SortDag">, selected: number | null, onSelect: (band: number | null) => void }} props */
export default function TierView({ dag: { bands, shuffled_chunks }, selected, onSelect }) {
  const [pitch, last] = [Math.min(SIZE.width / bands.length, PITCH_MAX), bands.length - 1];
  const width = shuffled_chunks ? pitch : pitch * 0.8;
  const tallest = Math.max(...bands.map((band) => totalOf(band.tasks)));
  const leftOf = (/** @type {number} */ index) =>
    index * pitch + (shuffled_chunks && index === last ? SHUFFLE_WIDTH : 0);

  const bar = (/** @type {Band} */ band, /** @type {number} */ index) => html`
    <g key=${index} class="dag-band" transform="translate(${leftOf(index)} 0)"
      ...${itemAttributes(`band:${index}`, describe(band), index === selected, () => onSelect(index))}>
      <title>${describe(band)}</title>
      <${Stack} counts=${band.tasks} width=${width} full=${shuffled_chunks ? totalOf(band.tasks) : tallest} />
      <rect class="ring" x="-1" y="-1" width=${width + 2} height=${BARS_HEIGHT + 2} rx="2" />
    </g>`;
  const heading = (/** @type {Band} */ { step, first_tier, tasks }, /** @type {number} */ index) =>
    index % Math.ceil(LABEL_WIDTH / pitch) === 0 &&
    html`<text class="dag-heading" x=${leftOf(index) + width / 2} y=${BARS_HEIGHT + 18}>
      ${step === "merge" ? `Tier ${count(first_tier)}` : counted(totalOf(tasks), step)}</text>`;
  const shuffle = { left: last * pitch, middle: BARS_HEIGHT / 2, rightHeight: BARS_HEIGHT };

  return html`<${Viewport} label="The sort's tiers" size=${{ ...SIZE, width: leftOf(last) + width }} onBackground=${() => onSelect(null)}>
    ${shuffled_chunks && html`<${Shuffle} ...${shuffle} leftHeight=${last ? BARS_HEIGHT : undefined} />`}
    ${bands.map(bar)}${bands.map(heading)}
  <//>`;
}

/** `full` tasks would take the whole height. @param {{ counts: Schema<"StateCounts">, width: number, full: number }} props */
function Stack({ counts, width, full }) {
  let top = BARS_HEIGHT;
  return present(counts).map(([state, number]) => {
    const height = (BARS_HEIGHT * number) / full;
    const text = width >= LABEL_WIDTH ? `${GLYPHS[state]} ${count(number)} ${state}` : GLYPHS[state];
    top -= height;
    return html`<g key=${state} data-state=${state}>
      <rect class="body" y=${top} width=${width} height=${height} />
      ${height >= GLYPH_SIZE && html`<text x=${width / 2} y=${top + height / 2}>${text}</text>`}
    </g>`;
  });
}

/** @param {Band} band */
export function describe({ first_tier, last_tier, step, tasks }) {
  const tiers =
    first_tier === last_tier ? `tier ${count(first_tier)}` : `tiers ${count(first_tier)} to ${count(last_tier)}`;
  return `${counted(totalOf(tasks), step)}${step === "merge" ? ` in ${tiers}` : ""}: ${inWords(tasks)}`;
}
