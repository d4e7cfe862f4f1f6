// The states of a graph's tasks. Each has the monitor's colour, and a glyph.

import { count } from "gleaner/format.js";
import { html } from "gleaner/ui.js";

/** @typedef {Schema<"NodeState">} State */
/** @typedef {Schema<"StateCounts">} Counts */

/** In the order in which a bar stacks them. A planned task has a dashed outline instead. @type {Record<State, string>} */
export const GLYPHS = { finished: "✓", failed: "✕", cancelled: "⊘", started: "▸", created: "○", planned: "" };

/** Leaves out the states that no task has. @param {Counts} counts @returns {[State, number][]} */
export function present(counts) {
  const states = /** @type {State[]} */ (Object.keys(GLYPHS));
  return states.flatMap((state) => (counts[state] ? [[state, counts[state]]] : []));
}

/** @param {Counts} counts */
export const totalOf = (counts) => Object.values(counts).reduce((sum, part) => sum + part);

/** @param {Counts[]} all @returns {Counts} */
export function added(all) {
  const sum = (/** @type {string} */ state) =>
    all.reduce((sum, counts) => sum + counts[/** @type {State} */ (state)], 0);
  return /** @type {Counts} */ (Object.fromEntries(Object.keys(GLYPHS).map((state) => [state, sum(state)])));
}

/** Such as "3 finished, 1 started". @param {Counts} counts */
export function inWords(counts) {
  return present(counts)
    .map(([state, number]) => `${count(number)} ${state}`)
    .join(", ");
}

/** @param {{ state: State }} props */
export const Glyph = ({ state }) =>
  html`<span class="graph-glyph" data-state=${state} aria-hidden="true">${GLYPHS[state]}</span>`;

/** The counts, which are a legend too. @param {{ counts: Counts }} props */
export const Tally = ({ counts }) => html`<ul class="graph-tally">
  ${present(counts).map(([state, number]) => html`<li key=${state}><${Glyph} state=${state} />${count(number)} ${state}</li>`)}
</ul>`;
