// A bar and a worker in words.

import { bytes, counted, duration, rounded } from "gleaner/format.js";
import { stopwatch } from "gleaner/monitor/axis.js";

/** @typedef {import("gleaner/monitor/bars.js").Bar} Bar */

/** @type {Partial<Record<Schema<"AttemptState">, string>>} */
const STATES = {
  lost: "failed: its worker was lost",
  handed_back: "cancelled: handed back",
  outrun: "cancelled: another copy ended first",
};

/** @param {Schema<"TimelineWorker">} worker */
export function capabilities({ platform, cores, memory_bytes, gpus, labels }) {
  const parts = [platform, counted(cores, "core"), bytes(memory_bytes, 1024), gpus > 0 && counted(gpus, "GPU")];
  return [...parts, ...labels].filter(Boolean).join(" · ");
}

/** @param {Bar} bar @param {import("gleaner/monitor/source.js").Source} source */
export function describe(bar, { workers, facts }) {
  const kind = facts?.kinds[bar.kind];
  const task = `Task ${bar.task}${kind ? ` (${kind})` : ""}${bar.attempt > 1 ? `, attempt ${bar.attempt}` : ""}`;
  const cores =
    bar.cores > 1 ? `cores ${bar.firstCore + 1} to ${bar.firstCore + bar.cores}` : `core ${bar.firstCore + 1}`;
  return {
    title: bar.count > 1 ? `${counted(bar.count, "attempt")} from task ${bar.task}` : task,
    state: STATES[bar.state] ?? bar.state,
    place: `${workers[bar.worker].name}${bar.cores ? `, ${cores}` : ""}`,
    times: [["Leased at", stopwatch(bar.leased, 1000)], ...phases(bar)],
  };
}

/** @param {ReturnType<typeof describe>} description */
export const sentence = ({ title, state, place, times }) =>
  `${title}, ${state}, on ${place}. ${times.map((pair) => pair.join(" ")).join(", ")}.`;

/** @param {Bar} bar */
function phases({ leased, fetched, started, computed, ended, cores, count, busy }) {
  if (!cores) return [["Held for", length(ended - leased)]];
  if (count > 1) {
    return [
      ["Spread over", length(computed - started)],
      ["Computing", `${Math.round(100 * busy)}% of that`],
    ];
  }
  return [
    ["Fetching inputs", length(fetched - leased)],
    ["Waiting for a core", length(started - fetched)],
    ["Computing", length(computed - started)],
    ["Delivering", length(ended - computed)],
  ];
}

/** @param {number} microseconds */
const length = (microseconds) =>
  microseconds > 0 && microseconds < 1000 ? `${rounded(microseconds)} µs` : duration(microseconds / 1e6);
