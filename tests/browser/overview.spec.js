import { expect, hostile, review, test } from "./fixtures.js";
import { stop } from "./grid.js";

const figure = (page, label) => page.locator(".stat", { hasText: label }).locator("strong");

test("an empty grid shows how to add its first PC, by keyboard", async ({ page, grid }) => {
  await grid.signIn(page);
  await page.getByRole("button", { name: "Make an invite" }).press("Enter");
  const command = await page.locator("code", { hasText: "gleaner-client join gleaner://" }).textContent();
  await review(page, "overview-empty");
  const desk = grid.newDesk();
  await desk.run(command);
  await desk.start("gleaner-client run --headless --always --cores 2", "connected");
  await expect(figure(page, "Available")).toHaveText("2");
  await expect(page.getByText("Add your first PC")).toBeHidden();
});

test("the queue, the chart and the core-hours follow the grid, and a submitter sees only theirs", async ({
  page,
  grid,
}) => {
  const { client } = await grid.addClient("pc0", "--cores 2");
  const [grace, linus] = [await grid.submitter("grace"), await grid.submitter("linus")];
  await grace.run("gleaner run -- sleep 0.3");
  await grace.run("gleaner run --detach --array 1-3 -- sleep 100");
  await grace.run("gleaner run --detach --needs nowhere -- echo", hostile);
  await grid.signIn(page);
  await expect(figure(page, "Working")).toHaveText("2");
  await expect(page.getByRole("row", { name: "echo" })).toContainText("nowhere");
  await expect(page.getByRole("row", { name: "echo" })).toContainText("<img src=x");
  await expect(page.getByRole("listitem").filter({ hasText: "grace" })).toBeVisible();
  await expect(page.locator("main img")).toHaveCount(0);

  const chart = page.getByRole("group", { name: "Cores over time" });
  await chart.press("End");
  await expect(chart).toContainText(/Working\s+(1|2|0\.)[\d.]*\s*Available/);
  await chart.press("Home");
  await expect(chart).toContainText("the coordinator was not running");
  await review(page, "overview");
  const month = page.waitForResponse((response) => response.url().endsWith("range=month"));
  await page.getByRole("button", { name: "Month" }).press("Space");
  expect((await (await month).json()).chart.step_ms).toBe(7_200_000);

  await stop(client);
  await expect(figure(page, "Workers online")).toHaveText("0");
  await grid.signIn(page, "/", linus);
  await expect(page.getByText("No job is running or waiting.")).toBeVisible();
  await expect(page.getByRole("main")).not.toContainText("grace");
  await expect(chart).toBeHidden();
});
