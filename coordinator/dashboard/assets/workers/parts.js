// How states, labels, cores and core-hours are shown.

import { rounded } from "gleaner/format.js";
import { Badge, html } from "gleaner/ui.js";

/** @type {Record<string, [import("gleaner/ui.js").Tone, import("gleaner/ui/icon.js").IconName]>} */
export const STATES = {
  working: ["good", "play"],
  idle: ["info", "dot"],
  waiting: ["neutral", "pause"],
  draining: ["warning", "leave"],
  drained: ["warning", "minus"],
  quarantined: ["error", "warning"],
  unapproved: ["cancelled", "clock"],
  offline: ["neutral", "moon"],
  revoked: ["neutral", "ban"],
};

/** @param {{ state: string }} props */
export const StateBadge = ({ state }) => html`<${Badge} tone=${STATES[state][0]} icon=${STATES[state][1]}>${state}<//>`;

/** @param {{ labels: string[] }} props */
export const Labels = ({ labels }) =>
  html`<div class="worker-labels">${labels.map((label) => html`<span title=${label}>${label}</span>`)}</div>`;

/** @param {number} hours */
export const coreHours = (hours) => (hours > 0 && hours < 0.01 ? "< 0.01" : rounded(Math.round(hours * 100) / 100));

/** @param {Schema<"Cores">} cores */
export const totalOf = (cores) => cores.working + cores.available + cores.in_owners_use + cores.unavailable;
