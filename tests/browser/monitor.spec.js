import { expect, review, test } from "./fixtures.js";
import { panningFrameTimes } from "./panning.js";
import { chartOf, panelOf } from "./parts.js";

const saidBy = (page) => page.locator(".gantt").getByRole("status");

async function shown(page) {
  await page.evaluate(() => new Promise(requestAnimationFrame));
  const [from, to] = await chartOf(page).evaluate(({ dataset }) => [Number(dataset.fromUs), Number(dataset.toUs)]);
  return { from, to, span: to - from };
}

/** Where on the page the canvas has a state's colour, furthest to the right. */
function pixelOf(page, state) {
  return page.locator(".gantt-view canvas").evaluate((canvas, state) => {
    const colour = getComputedStyle(canvas).getPropertyValue(`--${state}`).trim();
    const wanted = new Uint32Array(Uint8Array.fromHex(`${colour.slice(1)}ff`).buffer)[0];
    const { width, height } = canvas;
    const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, width, height).data.buffer);
    const place = pixels.reduce(
      (best, pixel, place) => (pixel === wanted && place % width > best % width ? place : best),
      -1,
    );
    const { left, top } = canvas.getBoundingClientRect();
    return place < 0 ? null : { x: left + (place % width) - 1, y: top + Math.floor(place / width) + 4 };
  }, state);
}

async function hover(page, state) {
  await chartOf(page).scrollIntoViewIfNeeded();
  await expect.poll(() => pixelOf(page, state)).not.toBeNull();
  const { x, y } = await pixelOf(page, state);
  await page.mouse.move(x, y);
}

test("the chart follows a job, and the mouse zooms, pans and picks a task", async ({ page, grid }) => {
  const script = "#!/bin/sh\ncase $1 in 1) sleep 600 ;; 7) sleep 0.4; exit 3 ;; *) sleep 0.$(($1 % 5 + 2)) ;; esac";
  grid.admin.write("step.sh", script, 0o755);
  await grid.admin.run("gleaner run --array 1-24 --retries 0 --detach -- ./step.sh {}");
  await grid.signIn(page, "/jobs/1");
  await expect(page.getByText("No task has gone to a worker yet.")).toBeVisible();
  await grid.addClient("lab-1", "--cores 2 --label matlab");
  await grid.addClient("lab-2", "--cores 2");
  const chart = chartOf(page);
  await expect(chart.locator(".gantt-worker")).toHaveText([/^lab-1linux-.* · 2 cores · .*iB · matlab$/, /^lab-2/]);
  await expect(page.getByText("23 of 24 tasks ended")).toBeVisible();
  await hover(page, "started");
  await expect(page.getByRole("tooltip")).toContainText(/Task 1.*lab-1, core \d.*started.*Computing/);
  await review(page, "monitor-running");

  await page.getByRole("button", { name: "Zoom in" }).click();
  const followed = await shown(page);
  await expect.poll(async () => (await shown(page)).from).toBeGreaterThan(followed.from);
  expect((await shown(page)).span).toBeCloseTo(followed.span, -1);
  const { x, y } = await chart.boundingBox();
  await page.mouse.move(x + 300, y + 70);
  await page.mouse.down();
  await page.mouse.move(x + 700, y + 70, { steps: 4 });
  await page.mouse.up();
  await expect(page.getByRole("button", { name: "Follow" })).toHaveAttribute("aria-pressed", "false");
  await expect(panelOf(page)).toBeHidden();
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -200);
  await page.keyboard.up("Control");
  await expect.poll(async () => (await shown(page)).span).toBeCloseTo(followed.span / 2, -1);

  await grid.admin.run("gleaner job cancel 1");
  await expect(page.getByRole("button", { name: "Follow" })).toBeHidden();
  await page.getByRole("button", { name: "Show the whole job" }).click();
  await hover(page, "cancelled");
  await expect(page.getByRole("tooltip")).toContainText(/Task 1.*cancelled/);
  await hover(page, "failed");
  await page.mouse.down();
  await page.mouse.up();
  await expect(panelOf(page)).toContainText("./step.sh 7");
  await review(page, "monitor-ended");
});

test("the keyboard reaches every bar, and each is announced", async ({ page, grid }) => {
  await grid.addClient("pc", "--cores 2");
  await grid.admin.run("gleaner run --array 1-3 --cores 2 -- sleep 0.1");
  await grid.signIn(page, "/jobs/1");
  await page.getByRole("button", { name: "Show the whole job" }).press("Tab");
  await expect(chartOf(page)).toBeFocused();
  for (const [key, announcement] of [
    ["ArrowRight", /^Task 1, finished, on pc, cores 1 to 2\. Leased at .*, Computing [\d.]+ m?s, Delivering/],
    ["ArrowRight", /^Task 2,/],
    ["ArrowDown", /^Task 2,/],
    ["ArrowRight", /^Task 3,/],
    ["ArrowRight", /^Task 3,/],
    ["ArrowLeft", /^Task 2,/],
  ]) {
    await page.keyboard.press(key);
    await expect(saidBy(page)).toHaveText(announcement);
  }
  const whole = await shown(page);
  await page.keyboard.press("+");
  const half = await shown(page);
  expect(half.span).toBeCloseTo(whole.span / 2, -1);
  await page.keyboard.press("Enter");
  await expect(panelOf(page)).toContainText("Task 2");
  await page.keyboard.press("Home");
  await page.keyboard.press("Shift+ArrowRight");
  expect((await shown(page)).from).toBeCloseTo(half.span / 5, -1);
  await page.keyboard.press("0");
  expect(await shown(page)).toEqual(whole);
});

test("a large job is merged until it is zoomed into, and only the rows in view exist", async ({ page, grid }) => {
  const invite = await grid.invite("--uses 40");
  await grid.newDesk().start(`examples/crowd ${invite} 40 1`, "40 connected");
  await grid.admin.run("gleaner run --array 1-60000 -- true");
  const answered = page.waitForResponse(/timeline/);
  await grid.signIn(page, "/jobs/1");
  const first = await (await answered).json();
  expect(first.merged_us).toBeGreaterThan(0);
  const [chart, headings] = [chartOf(page), page.locator(".gantt-worker strong")];
  await expect(headings.first()).toHaveText(first.workers[0].name);
  expect(await headings.count()).toBeLessThan(9);
  await review(page, "monitor-large");

  await chart.evaluate((chart) => chart.scrollTo(0, chart.scrollHeight));
  await expect(headings.last()).toHaveText(first.workers[39].name);
  await expect(chart).toHaveAttribute("aria-busy", "false");
  await chart.press("ArrowRight");
  await expect(saidBy(page)).toContainText(`on ${first.workers[34].name}`);

  await page.getByLabel("Task number").fill("31234");
  await page.keyboard.press("Enter");
  await expect.poll(async () => (await shown(page)).span).toBeLessThan(first.now_us / 100);
  await expect(chart).toHaveAttribute("aria-busy", "false");
  await chart.press("ArrowRight");
  await expect(saidBy(page)).toContainText(/^Task 31234, finished/);
  expect(await panningFrameTimes(page, { zoomIns: 2, frames: 40 })).toHaveLength(40);
});

for (const [mode, command, place] of [
  ["an embedded", "gleaner run", /on local, core 1/],
  ["a cluster", "gleaner-cluster --nodes 2 --transport tcp run", /, core 1/],
]) {
  test(`the chart works in the report of ${mode} run`, async ({ page, desk }) => {
    await desk.run(`${command} --array 1-6 --report job.html -- sleep 0.3`);
    await page.goto(`file://${desk.path("job.html")}`);
    await chartOf(page).press("ArrowRight");
    await expect(saidBy(page)).toContainText(place);
    const [, amount, unit] = (await saidBy(page).textContent()).match(/Computing ([\d.]+) (m?s)/);
    expect(amount * (unit === "s" ? 1000 : 1)).toBeGreaterThanOrEqual(300);
    await page.keyboard.press("Enter");
    await expect(panelOf(page)).toBeVisible();
    await hover(page, "finished");
    await expect(page.getByRole("tooltip")).toContainText("finished");
  });
}
