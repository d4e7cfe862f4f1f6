// The dashboard's figures in docs/performance.md. Large jobs and grids come from `crowd`, whose workers run nothing.

import { chromium, expect } from "@playwright/test";
import { Grid } from "./grid.js";
import { panningFrameTimes } from "./panning.js";
import config from "./playwright.config.js";

const [VIEWS, PAIRS, WINDOW_MS] = [5, 15, 3000];
const PARTS = { job, workers, cost };

const browser = await chromium.launch(config.use.launchOptions);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) {
  const grid = await Grid.start();
  await PARTS[name](grid).finally(() => grid.clear());
}
await browser.close();

async function job(grid) {
  await addCrowd(grid, 16, 4);
  for (const tasks of [100_000, 1_000_000]) {
    const id = await finishArray(grid, tasks);
    report(`First view of a job of ${tasks} ended tasks`, await firstViews(grid, `/jobs/${id}`, chartOf), "ms");
    const page = await open(grid, `/jobs/${id}`);
    await chartOf(page).waitFor();
    for (const zoomIns of [1, 4, 8]) {
      report(`  Panning at ${2 ** zoomIns}x`, await panningFrameTimes(page, { zoomIns }), "ms a frame");
    }
    await page.close();
  }
}

async function workers(grid) {
  await addCrowd(grid, 10_000, 4);
  const id = await finishArray(grid, 100_000);
  const firstRow = (page) => page.getByRole("link", { name: "pc-00001" });
  report("First view of 10,000 workers", await firstViews(grid, "/workers", firstRow), "ms");
  report("  of their overview", await firstViews(grid, "/", (page) => page.locator("canvas").first()), "ms");
  report("  of a job that they ran", await firstViews(grid, `/jobs/${id}`, chartOf), "ms");
}

/**
 * The browser shares the cores with the coordinator and the client. A hidden page drops its stream and asks for nothing,
 * so it stands for a closed one, and lets the two alternate faster than this machine's speed drifts.
 */
async function cost(grid) {
  await grid.addClient("pc", "--cores 2");
  const id = await grid.admin.run("gleaner run --detach --array 1-1000000 -- /bin/true");
  const headers = { authorization: `Bearer ${await grid.admin.run("gleaner token create benchmark")}` };
  const status = async () => (await fetch(`${grid.url}/api/jobs/${id}`, { headers })).json();
  const rate = async (page, hidden) => {
    await page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, hidden);
    const [before, , after] = [await status(), await page.waitForTimeout(WINDOW_MS), await status()];
    return (after.tasks.finished - before.tasks.finished) / (after.seconds - before.seconds);
  };
  for (const [name, route] of Object.entries({ "the job's page": `/jobs/${id}`, "the overview": "/" })) {
    const [page, costs] = [await open(grid, route), []];
    await rate(page, false);
    for (let before = await rate(page, true); costs.length < PAIRS; ) {
      const [watched, after] = [await rate(page, false), await rate(page, true)];
      costs.push(100 * (1 - (2 * watched) / (before + after)));
      before = after;
    }
    report(`Task rate lost to ${name}`, costs, "%");
    await page.close();
  }
}

function chartOf(page) {
  return page.getByRole("application", { name: "Gantt chart" }).and(page.locator("[aria-busy=false]"));
}

async function addCrowd(grid, count, cores) {
  await grid.newDesk().start(`examples/crowd ${await grid.invite(`--uses ${count}`)} ${count} ${cores}`, "connected");
}

async function finishArray(grid, tasks) {
  const id = await grid.admin.run(`gleaner run --detach --array 1-${tasks} -- true`);
  expect(JSON.parse(await grid.admin.run(`gleaner job wait ${id} --json`)).tasks.finished).toBe(tasks);
  return id;
}

async function open(grid, route) {
  const page = await browser.newPage({ viewport: config.use.viewport });
  await grid.signIn(page, route);
  return page;
}

/** From the start of the navigation, with an empty cache, to the frame after the data has appeared. */
async function firstViews(grid, route, content) {
  const signedIn = await open(grid, "/jobs");
  const [storageState, times] = [await signedIn.context().storageState(), []];
  await signedIn.close();
  while (times.length < VIEWS) {
    const page = await browser.newPage({ viewport: config.use.viewport, storageState });
    await page.goto(`${grid.url}/#${route}`, { waitUntil: "commit" });
    while (!(await content(page).isVisible())) await page.waitForTimeout(20);
    times.push(await page.evaluate(() => new Promise(requestAnimationFrame).then(() => performance.now())));
    await page.close();
  }
  return times;
}

function report(measure, figures, unit) {
  const sorted = figures.toSorted((a, b) => a - b).map((figure) => figure.toFixed(1));
  console.log(`${measure}: median ${sorted[sorted.length >> 1]} ${unit}, from ${sorted[0]} to ${sorted.at(-1)}`);
}
