import { once } from "node:events";
import { createServer } from "node:http";
import { expect, hostile, review, test } from "./fixtures.js";
import { stop } from "./grid.js";

test("a link signs one browser in, until its token is revoked", async ({ page, browser, grid }) => {
  await page.goto(grid.url);
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await review(page, "sign-in");
  const link = await grid.admin.run("gleaner dashboard --no-open");
  await page.goto(link);
  await expect(page.getByRole("banner")).toContainText("ada");
  expect(page.url()).not.toContain("sign-in");

  const other = await browser.newPage();
  await other.goto(link);
  await expect(other.getByRole("alert")).toContainText("has been used already");
  await other.close();

  await page.reload();
  await expect(page.getByRole("banner")).toContainText("ada");
  await grid.admin.run("gleaner token revoke 1");
  await expect(page.getByRole("alert")).toContainText("has expired or been revoked");
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
});

test("the command opens a browser without putting the link on its command line", async ({ page, grid }) => {
  const [opened, path] = [grid.admin.path("opened"), process.env.PATH];
  grid.admin.write("xdg-open", `#!/bin/sh\necho "$1" > ${opened}.new; mv ${opened}.new ${opened}`, 0o755);
  Object.assign(process.env, { PATH: `${grid.admin.path("")}:${path}`, BROWSER: "any" });
  await grid.admin.run("gleaner dashboard --data grid").finally(() => Object.assign(process.env, { PATH: path }));
  await expect(() => expect(grid.admin.read("opened")).not.toContain("sign-in")).toPass();
  await page.goto(`file://${grid.admin.read("opened").trim()}`);
  await expect(page.getByRole("banner")).toContainText("admin");
});

test("the list of jobs is live, keeps names as text, and rides out a restart", async ({ page, grid }) => {
  await grid.signIn(page, "/jobs");
  await expect(page.getByText("No jobs yet")).toBeVisible();
  grid.admin.write(hostile.replace("/", ""), "b\na\n");
  await grid.admin.run("gleaner sort --detach -o out", hostile.replace("/", ""));
  const row = page.getByRole("row", { name: "onerror" });
  await expect(row).toContainText("waiting");
  await expect(page.locator("main img")).toHaveCount(0);

  await stop(grid.coordinator);
  await expect(page.getByText("cannot be reached")).toBeVisible();
  await grid.startCoordinator("--local-cores 1");
  await expect(row).toContainText("finished");
  await expect(page.getByText("cannot be reached")).toBeHidden();
  await review(page, "jobs");

  await page.getByRole("searchbox").fill("nothing like it");
  await expect(page.getByText("No job matches")).toBeVisible();
});

test("the keyboard reaches each page, the theme and the way out", async ({ page, grid }) => {
  await grid.signIn(page);
  await page.getByRole("link", { name: "Overview" }).focus();
  for (const name of ["Jobs", "Workers", "Net editor"]) {
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await expect(page).toHaveTitle(`${name} · Gleaner`);
    await expect(page.getByRole("main")).toBeFocused();
    await page.getByRole("banner").getByRole("link", { name }).focus();
  }
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  expect(await grid.admin.run("gleaner token list --json")).toBe("[]");
});

test("a page on another port gets neither data nor the login", async ({ page, grid }) => {
  await grid.signIn(page);
  const headers = [];
  const neighbour = createServer((request, response) => {
    headers.push(JSON.stringify(request.headers));
    response.end("another program");
  }).listen(0, new URL(grid.url).hostname);
  await once(neighbour, "listening");
  await page.goto(`http://${neighbour.address().address}:${neighbour.address().port}`);
  const token = await grid.admin.run("gleaner token create test");
  const read = ([url, token]) =>
    fetch(url, { headers: { authorization: `Bearer ${token}` } }).then(Boolean, () => false);
  expect(await page.evaluate(read, [`${grid.url}/api/me`, token])).toBe(false);
  expect(headers.join() + (await page.evaluate(() => JSON.stringify(localStorage)))).not.toContain("gleaner");
  neighbour.close().closeAllConnections();
});
