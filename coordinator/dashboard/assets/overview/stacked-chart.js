// Levels over time, stacked, with a legend that reads out the step under the pointer or the arrow keys.

import { count, rounded, time } from "gleaner/format.js";
import { colourOf, patternOf, Swatch } from "gleaner/overview/textures.js";
import { cssColour, useTheme } from "gleaner/theme.js";
import { html } from "gleaner/ui.js";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

/** A young grid's chart starts when the grid did, but spans at least this many steps. */
const STEPS_MIN = 30;
const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** @typedef {import("gleaner/overview/textures.js").Texture} Texture */
/** One without a texture is only read out. @typedef {{ label: string, texture?: Texture, values: (number | null)[] }} Series */

/** @param {{ label: string, chart: Schema<"Chart">, series: Series[], height: number }} props The lowest series is first. */
export function StackedChart({ label, chart, series, height }) {
  const host = useRef(/** @type {HTMLDivElement | null} */ (null));
  const plot = useRef(/** @type {uPlot | null} */ (null));
  const [pointedMs, point] = useState(/** @type {number | null} */ (null));
  const textures = series.flatMap(({ texture }) => texture ?? []);
  const looks = [useTheme(), ...textures].join();
  const data = stack(chart, series);

  useLayoutEffect(() => {
    const element = /** @type {HTMLDivElement} */ (host.current);
    const own = new uPlot(optionsFor(textures, element.clientWidth, height, point), data, element);
    const sizes = new ResizeObserver(() => own.setSize({ width: element.clientWidth, height }));
    sizes.observe(element);
    plot.current = own;
    return () => {
      sizes.disconnect();
      own.destroy();
    };
  }, [looks]);
  useLayoutEffect(() => plot.current?.setData(data), [data.join()]);

  const last = series[0].values.length - 1;
  const first = last + 1 - data[0].length / 2;
  const pointed = pointedMs === null ? last : Math.floor((pointedMs - chart.start_unix_ms) / chart.step_ms);
  const step = Math.max(first, Math.min(last, pointed));
  /** @param {KeyboardEvent} event */
  const move = (event) => {
    const stride = event.shiftKey ? 10 : 1;
    const wanted = { ArrowLeft: step - stride, ArrowRight: step + stride, Home: first, End: last }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    const middleMs = chart.start_unix_ms + (Math.max(first, Math.min(last, wanted)) + 0.5) * chart.step_ms;
    plot.current?.setCursor({ left: plot.current.valToPos(middleMs, "x"), top: 0 });
  };
  const startMs = chart.start_unix_ms + step * chart.step_ms;
  const when = series[0].values[step] === null ? `${time(startMs)}: the coordinator was not running` : time(startMs);
  return html`<div class="stacked-chart" role="group" aria-label="${label}; the arrow keys read it out" tabindex="0"
    onKeyDown=${move} onBlur=${() => plot.current?.setCursor({ left: -1, top: -1 })}>
    <div ref=${host} class="stacked-plot" />
    <div class="stacked-legend" aria-live=${pointedMs === null ? "off" : "polite"}>
      ${series.map(({ label, texture, values }) => {
        const level = pointedMs === null ? null : values[step];
        if (!texture && level === null) return null;
        return html`<span>${texture && html`<${Swatch} texture=${texture} />`}${label}
          ${level !== null && html` <b>${rounded(level)}</b>`}</span>`;
      })}
      ${pointedMs !== null && html`<time>${when}</time>`}
    </div>
  </div>`;
}

/**
 * Gives each step a point at both of its ends, so that even one between two gaps has a width. The tallest comes first.
 * @param {Schema<"Chart">} chart @param {Series[]} series @returns {uPlot.AlignedData}
 */
function stack({ start_unix_ms, step_ms }, series) {
  const { values } = series[0];
  const firstKnown = values.findIndex((level) => level !== null);
  const first = Math.min(firstKnown < 0 ? Infinity : firstKnown, values.length - STEPS_MIN);
  const steps = [...values.keys()].slice(first);
  const drawn = series.filter(({ texture }) => texture);
  const tops = drawn.map((_, place) =>
    steps.flatMap((step) => {
      const top = drawn.slice(0, place + 1).reduce((sum, { values }) => sum + (values[step] ?? 0), 0);
      return values[step] === null ? [null, null] : [top, top];
    }),
  );
  return [steps.flatMap((step) => [step, step + 1].map((end) => start_unix_ms + end * step_ms)), ...tops.reverse()];
}

/**
 * @param {Texture[]} textures @param {number} width @param {number} height @param {(unixMs: number | null) => void} point
 * @returns {uPlot.Options}
 */
function optionsFor(textures, width, height, point) {
  const axis = { stroke: cssColour("--muted"), font: `12px ${cssColour("--font")}`, ticks: { show: false } };
  /** @param {number} unixMs */
  const tick = (unixMs) =>
    unixMs % 60_000 ? "" : (new Date(unixMs).setHours(0, 0, 0, 0) === unixMs ? day : clock).format(unixMs);
  const areas = textures.toReversed().map((texture) => {
    const pattern = patternOf(texture);
    return { stroke: colourOf(texture), width: 1, fill: () => pattern, points: { show: false } };
  });
  return {
    width,
    height,
    ms: 1,
    padding: [8, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, setScale: false } },
    scales: { y: { range: (_, __, top) => [0, Math.max(1, top) * 1.08] } },
    series: [{}, ...areas],
    axes: [
      { ...axis, size: 28, space: 110, grid: { show: false }, values: (_, ticks) => ticks.map(tick) },
      {
        ...axis,
        size: 54,
        space: 28,
        incrs: WHOLE_STEPS,
        grid: { stroke: cssColour("--line"), width: 1 },
        values: (_, ticks) => ticks.map(count),
      },
    ],
    hooks: {
      setCursor: [
        (plot) => {
          const { left = -1 } = plot.cursor;
          point(left < 0 ? null : plot.posToVal(left, "x"));
        },
      ],
    },
  };
}
