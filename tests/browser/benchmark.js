// The dashboard's figures in docs/performance.md. Large jobs and grids come from `crowd`, whose workers run nothing.

import { chromium, expect } from "@playwright/test";
import { Grid } from "./grid.js";
import { panningFrameTimes } from "./panning.js";
import config from "./playwright.config.js";

const [VIEWS, PAIRS, TASKS_TIMED] = [5, 9, 20_000];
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

/** The browser shares the cores with the coordinator and the client. */
async function cost(grid) {
  await grid.addClient("pc", "--cores 2");
  const seconds = async (route) => {
    const page = route && (await open(grid, "/jobs"));
    // It starts only once the page is open, so that loading that is not counted.
    await grid.admin.run("gleaner worker drain pc");
    const id = await grid.admin.run(`gleaner run --detach --array 1-${TASKS_TIMED} -- /bin/true`);
    await page?.goto(`${grid.url}/#${route(id)}`, { waitUntil: "commit" });
    await page?.locator("main .stat").first().waitFor();
    const start = performance.now();
    await grid.admin.run("gleaner worker resume pc");
    await grid.admin.run(`gleaner job wait ${id}`);
    const time = performance.now() - start;
    await page?.close();
    await grid.admin.run(`gleaner job forget ${id}`);
    return time;
  };
  const pages = { "the job's page": (id) => `/jobs/${id}`, "the overview": () => "/" };
  const costs = Object.fromEntries(Object.keys(pages).map((name) => [name, []]));
  let before = await seconds();
  for (let pair = 0; pair < PAIRS; pair++) {
    for (const [name, route] of Object.entries(pages)) {
      const [watched, after] = [await seconds(route), await seconds()];
      costs[name].push(100 * (1 - (before + after) / 2 / watched));
      before = after;
    }
  }
  for (const name of Object.keys(pages)) report(`Task rate lost to ${name}`, costs[name], "%");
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
