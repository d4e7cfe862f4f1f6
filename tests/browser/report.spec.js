import { pathToFileURL } from "node:url";
import { expect, hostile, lines, review, test } from "./fixtures.js";
import { panelOf } from "./parts.js";

/** Gives a list, which grows, of whatever else the page asks for. */
async function open(page, path) {
  const [url, requests] = [pathToFileURL(path).href, []];
  page.on(
    "request",
    (request) => request.url() === url || request.url().startsWith("data:") || requests.push(request.url()),
  );
  await page.goto(url);
  return requests;
}

test("an embedded sort's report needs nothing but itself", async ({ page, desk }) => {
  desk.write("in", lines(800_000));
  await desk.run("gleaner sort in -o out --threads 2 --report report.html");
  const requests = await open(page, desk.path("report.html"));
  await expect(page.getByRole("heading", { name: "sort in" })).toBeVisible();
  await expect(page.locator("canvas").first()).toBeVisible();
  await expect(page.getByText("shuffle →")).toBeVisible();
  await review(page, "report-sort");
  await page.getByRole("button", { name: "sort bucket 2, finished" }).click();
  await expect(panelOf(page)).toContainText("local");
  await expect(page.getByRole("button", { name: /Download|Forget|Sign out/ })).toHaveCount(0);
  expect(requests).toEqual([]);
});

test("a cluster's word count has its net", async ({ page, desk }) => {
  desk.write("in", lines(200_000));
  await desk.run("gleaner-cluster --nodes 2 wordcount in -o out --report report.html");
  const requests = await open(page, desk.path("report.html"));
  await page.getByRole("button", { name: "Transition reduce" }).click();
  await expect(page.getByLabel("Transition reduce", { exact: true })).toContainText("finished");
  await review(page, "report-net");
  expect(requests).toEqual([]);
});

test("a failed grid job's name and log stay text, with the grid gone", async ({ page, grid, desk }) => {
  await grid.addClient("pc");
  const script = 'echo "<!--<script>$0" >&2; exit 3';
  const { status } = await grid.admin.attempt(
    `gleaner run --report ${desk.path("report.html")} -- sh -c`,
    script,
    hostile,
  );
  expect(status).toBe(1);
  await grid.clear();

  const requests = await open(page, desk.path("report.html"));
  await expect(page.getByRole("heading", { level: 1 })).toContainText("<!--<script>");
  await expect(page).toHaveTitle(/<!--<script>/);
  await expect(page.getByText(`<!--<script>${hostile}`).first()).toBeVisible();
  await expect(page.locator("main img")).toHaveCount(0);
  await review(page, "report-failed");
  expect(requests).toEqual([]);
});
