// Stepping through the firings that lead to a deadlock.

import { count } from "gleaner/format.js";
import { arcId, placeId, transitionId } from "gleaner/graph/net-layout.js";
import { Button, html } from "gleaner/ui.js";

/** @typedef {import("gleaner/editor/checking.js").Replay} Replay */

const NUMBERS_SHOWN = 3;

/** The marking at the step, and the firings so far, numbered. @param {Replay} replay @param {Schema<"NetPicture">} net */
export function drawingOf({ trace: { steps, earlier_firings }, step, isCertain }, net) {
  /** @type {Record<string, import("gleaner/graph/net-shapes.js").Mark>} */
  const marks = {};
  const firings = steps.slice(0, step + 1).map(({ fired }, at) => ({ fired, number: earlier_firings + at }));
  for (const [name, own] of Map.groupBy(firings, ({ fired }) => fired)) {
    if (name == null) continue;
    const tone = name === steps[step].fired ? "active" : "trace";
    const numbers = own.slice(-NUMBERS_SHOWN).map(({ number }) => number);
    marks[transitionId(name)] = { tone, text: `${own.length > NUMBERS_SHOWN ? "… " : ""}${numbers.join(", ")}` };
    for (const arc of net.arcs.filter(({ transition }) => transition === name)) marks[arcId(arc)] = { tone };
  }
  const held = Object.entries(steps[step].marking);
  const isWanted = (/** @type {string} */ name) =>
    net.arcs.some(({ place, kind }) => place === name && kind === "take");
  for (const [name] of step === steps.length - 1 ? held.filter(([name]) => isWanted(name)) : []) {
    marks[placeId(name)] = { tone: isCertain ? "error" : "warning", text: "left here" };
  }
  const marking = Object.fromEntries(held.map(([name, tokens]) => [name, tokens ?? Number.POSITIVE_INFINITY]));
  return { marks, marking };
}

/** @param {{ replay: Replay, onChange: (replay: Replay | null) => void }} props */
export function TraceBar({ replay, onChange }) {
  const { trace, step, isCertain } = replay;
  const [{ fired, marking }, last] = [trace.steps[step], trace.steps.length - 1];
  const go = (/** @type {number} */ to) => onChange({ ...replay, step: Math.min(Math.max(to, 0), last) });
  const [number, total] = [step, last].map((at) => count(trace.earlier_firings + at));
  const event = fired == null ? "At the start" : `Firing ${number} of ${total}: ${fired}`;
  const ending = isCertain ? "Nothing can fire now." : "The net may stop here.";
  const tokens = Object.entries(marking).map(
    ([place, tokens]) => `${place} = ${tokens === null ? "any" : count(tokens)}`,
  );
  return html`<div class="editor-trace" role="group" aria-label="Trace">
    <${Button} icon="left" label="Previous firing" onClick=${() => go(step - 1)} />
    <input type="range" aria-label="Firing" aria-valuetext=${event} min="0" max=${last} value=${step}
      onInput=${(/** @type {{ currentTarget: HTMLInputElement }} */ event) => go(event.currentTarget.valueAsNumber)} />
    <${Button} icon="right" label="Next firing" onClick=${() => go(step + 1)} />
    <div role="status"><strong>${event}.</strong> ${step === last && ending}<code>${tokens.join(", ") || "No tokens"}</code></div>
    <${Button} kind="quiet" icon="cross" label="Close the trace" onClick=${() => onChange(null)} />
  </div>`;
}
