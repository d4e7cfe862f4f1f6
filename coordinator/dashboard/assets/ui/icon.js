import { html } from "gleaner/ui/html.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";

/** Strokes on a grid of 16. */
const PATHS = {
  ban: `${RING}M3.6 3.6l8.8 8.8`,
  check: "M3 8.5l3.2 3.2L13 4.8",
  clock: `${RING}M8 4.5V8l2.3 1.6`,
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  cross: "M4 4l8 8M12 4l-8 8",
  dot: "M8 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M2.5 13.5h11",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  info: `${RING}M8 7.5V11M8 5v.1`,
  leave: "M6.5 2.5h-4v11h4M7 8h7M11 5l3 3-3 3",
  left: "M10 3.5L5.5 8l4.5 4.5",
  minus: "M3 8h10",
  moon: "M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M4.5 3v10l8-5z",
  plus: "M8 3v10M3 8h10",
  redo: "M10.5 3l3 3-3 3M13.5 6h-7a3.5 3.5 0 0 0 0 7H9",
  retry: "M13.5 2.5V6H10M13.2 6A5.5 5.5 0 1 0 13.2 10",
  right: "M6 3.5L10.5 8 6 12.5",
  sun: "M8 5.3a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4M8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  undo: "M5.5 3l-3 3 3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H7",
  upload: "M8 10.5v-8M4.5 5.5L8 2l3.5 3.5M2.5 13.5h11",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {{ name: IconName }} props */
export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
