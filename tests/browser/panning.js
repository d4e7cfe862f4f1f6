// How smoothly the Gantt chart of an open job page pans.

import { expect } from "@playwright/test";
import { chartOf } from "./parts.js";

/**
 * Doubles the zoom `zoomIns` times from the whole job, and pans to and fro by a wheel event in each frame.
 * Gives the milliseconds from each frame to the next, which are at least the screen's 16.7.
 */
export async function panningFrameTimes(page, { zoomIns = 1, frames = 120 } = {}) {
  const chart = chartOf(page);
  await chart.scrollIntoViewIfNeeded();
  for (const key of ["0", ...Array(zoomIns).fill("+")]) await chart.press(key);
  await page.evaluate(() => new Promise(requestAnimationFrame));
  await expect(chart).toHaveAttribute("aria-busy", "false");
  const { times, moves } = await chart.evaluate(pan, frames);
  expect(moves, "frames in which the chart moved").toBeGreaterThan(0.9 * frames);
  return times;
}

async function pan(chart, frames) {
  const [STEP_PIXELS, FRAMES_EACH_WAY] = [10, 20];
  const [canvas, times] = [chart.querySelector("canvas"), []];
  let [moves, last] = [0, await new Promise(requestAnimationFrame)];
  for (let frame = 0; frame < frames; frame++) {
    const deltaX = Math.floor(frame / FRAMES_EACH_WAY) % 2 ? STEP_PIXELS : -STEP_PIXELS;
    const shown = chart.dataset.fromUs;
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaX, cancelable: true }));
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    [moves, last] = [moves + (chart.dataset.fromUs !== shown), now];
  }
  return { times, moves };
}
