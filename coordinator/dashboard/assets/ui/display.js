// What users read.

import { html } from "gleaner/ui/html.js";
import { Icon } from "gleaner/ui/icon.js";

/** @import { IconName } from "gleaner/ui/icon.js" */
/** @typedef {"neutral" | "info" | "good" | "warning" | "error" | "cancelled"} Tone */

/** @type {Record<Tone, IconName>} */
const ICONS = { neutral: "dot", info: "info", good: "check", warning: "warning", error: "cross", cancelled: "ban" };

/** @type {Record<string, [Tone, IconName?]>} */
const STATES = {
  created: ["neutral", "clock"],
  waiting: ["neutral", "clock"],
  running: ["warning", "play"],
  started: ["warning", "play"],
  finished: ["good"],
  failed: ["error"],
  cancelled: ["cancelled"],
};

/** `flush` lets a table or a chart reach the edges. @param {{ title?: Children, actions?: Children, flush?: boolean, children?: Children }} props */
export const Card = ({ title, actions, flush, children }) => html`<section class="card ${flush ? "flush" : ""}">
  ${(title || actions) && html`<header>${title && html`<h2>${title}</h2>`}<div class="row">${actions}</div></header>`}
  <div class="card-body">${children}</div>
</section>`;

/** Several go in an element of the class `stats`. @param {{ label: Children, value: Children, note?: Children }} props */
export const Stat = ({ label, value, note }) =>
  html`<div class="stat"><span>${label}</span><strong>${value}</strong>${note && html`<small>${note}</small>`}</div>`;

/** A job's or a task's `state` is enough. @param {{ state?: string, tone?: Tone, icon?: IconName, children?: Children }} props */
export function Badge({ state = "", tone = STATES[state]?.[0] ?? "neutral", icon, children = state }) {
  return html`<span class="badge ${tone}"><${Icon} name=${icon ?? STATES[state]?.[1] ?? ICONS[tone]} />${children}</span>`;
}

/** @param {{ job: Schema<"JobStatus"> }} props */
export const JobBadge = ({ job: { state, tasks } }) =>
  html`<${Badge} state=${state === "running" && tasks.running === 0 ? "waiting" : state} />`;

/** @param {{ tone?: Tone, children?: Children }} props */
export const Notice = ({ tone = "info", children }) =>
  html`<div class="notice ${tone}" role=${tone === "error" ? "alert" : "status"}>
    <${Icon} name=${tone === "error" ? "warning" : ICONS[tone]} /><div>${children}</div>
  </div>`;

/** @param {{ tasks: Schema<"TaskCounts"> }} props */
export function TaskProgress({ tasks }) {
  const share = (/** @type {number} */ part) => (100 * part) / Math.max(tasks.total, 1);
  const parts = { finished: tasks.finished, failed: tasks.failed, started: tasks.running, cancelled: tasks.cancelled };
  return html`<div class="progress" role="progressbar" aria-label="Tasks that have ended"
    aria-valuenow=${Math.floor(share(tasks.finished + tasks.failed))}>${Object.entries(parts).map(
      ([state, part]) => part > 0 && html`<span class=${state} style=${{ width: `${share(part)}%` }} />`,
    )}</div>`;
}

/**
 * Shows what `useLive` gave, once it is there: `<${Loaded} from=${live}>${(data) => ...}<//>`.
 * @template T
 * @param {{ from: { data?: T, error?: Error }, children: (data: T) => Children }} props
 */
export function Loaded({ from: { data, error }, children }) {
  if (error) return html`<${Notice} tone="error">${error.message}<//>`;
  return data === undefined ? html`<p class="empty" aria-busy="true">Loading…</p>` : children(data);
}
