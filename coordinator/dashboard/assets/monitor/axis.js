// The scale of time above the rows.

export const AXIS = 26;
const TICK_GAP_MIN = 90;
const SECOND = 1e6;
const STEPS = [
  ...[10, 100, 1e3, 1e4, 1e5].flatMap((power) => [power, 2 * power, 5 * power]),
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count * SECOND, count * 60 * SECOND]),
  ...[1, 2, 3, 6, 12, 24].map((hours) => hours * 3600 * SECOND),
].sort((one, other) => one - other);

/** As a stopwatch shows it, with the digits that tell times `step` apart. @param {number} time @param {number} step */
export function stopwatch(time, step) {
  const digits = Math.min(Math.max(Math.ceil(-Math.log10(step / SECOND) - 1e-9), 0), 6);
  const units = Math.round((time / SECOND) * 10 ** digits);
  const minutes = Math.floor(units / 10 ** digits / 60);
  const seconds = (units / 10 ** digits - 60 * minutes).toFixed(digits);
  if (minutes === 0 && step < 60 * SECOND) return `${seconds} s`;
  const start = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`;
  return `${start}:${seconds.padStart(digits ? digits + 3 : 2, "0")}`;
}

/** @param {import("gleaner/monitor/camera.js").Camera} camera */
export function ticks(camera) {
  const [least, day] = [TICK_GAP_MIN * camera.pixel, STEPS[STEPS.length - 1]];
  const step = STEPS.find((step) => step >= least) ?? Math.ceil(least / day) * day;
  const first = Math.floor(camera.from / step);
  const times = Array.from({ length: Math.floor(camera.to / step) - first + 1 }, (_, count) => (first + count) * step);
  return times.map((time) => ({ x: Math.round(camera.xOf(time)), label: stopwatch(time, step) }));
}
