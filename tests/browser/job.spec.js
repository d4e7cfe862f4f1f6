import { readFileSync } from "node:fs";
import { expect, hostile, review, test } from "./fixtures.js";
import { panelOf } from "./parts.js";

const card = (page, name) => page.locator(".card").filter({ has: page.getByRole("heading", { name, exact: true }) });

async function saved(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name }).click()]);
  return { name: download.suggestedFilename(), content: readFileSync(await download.path(), "utf8") };
}

test("a job says why it waits, then how long it will take, and the keyboard cancels and forgets it", async ({
  page,
  grid,
}) => {
  grid.admin.write("step.sh", '#!/bin/sh\necho "step $1"; if [ "$1" = 30 ]; then sleep 600; else sleep 0.2; fi', 0o755);
  await grid.admin.run("gleaner run --array 1-1000000 --detach -- ./step.sh {}");
  await grid.signIn(page, "/jobs/1");
  await expect(page.getByRole("status").filter({ hasText: "This job is waiting" })).toContainText(
    "no worker is available",
  );
  await expect(page.getByText("0 of 1,000,000 tasks ended")).toBeVisible();
  await review(page, "job-waiting");

  await grid.addClient("pc-7", "--cores 2");
  await expect(page.getByText(/^About \d/)).toBeVisible();
  await expect(page.getByText("This job is waiting")).toBeHidden();
  const [finder, panel] = [page.getByLabel("Task number"), panelOf(page)];
  await finder.fill("30");
  await page.keyboard.press("Enter");
  await expect(panel).toBeFocused();
  await expect(panel.getByRole("region", { name: "Standard output" })).toHaveText("step 30");
  await expect(panel).toContainText("running");
  await review(page, "job-running");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(panel).toContainText("./step.sh 29");
  await page.keyboard.press("Escape");
  await expect(panel).toBeHidden();
  await expect(finder).toBeFocused();

  await page.getByRole("button", { name: "Cancel", exact: true }).press("Enter");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
  expect(JSON.parse(await grid.admin.run("gleaner job show 1 --json")).state).toBe("running");
  for (const action of ["Cancel", "Forget"]) {
    await expect(page.getByRole("button", { name: action, exact: true })).toBeFocused();
    await page.keyboard.press("Enter");
    await expect(page.getByRole("dialog", { name: `${action} job 1?` })).toBeVisible();
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
  }
  await expect(page.getByText("No jobs yet")).toBeVisible();
  await page.goto(`${grid.url}/#/jobs/1`);
  await expect(page.getByRole("heading", { name: "You have no job 1" })).toBeVisible();
});

test("failures are grouped with their logs, which stay text, and a retry can give more time", async ({
  page,
  grid,
}) => {
  await grid.addClient("pc-7", "--cores 2");
  const name = `${hostile.replace("/", "")}.sh`;
  const script = `case "$1" in slow) sleep 2 ;; good*) echo fine ;; *) printf '\\033[31mno such model: %s\\n' "$1" >&2; exit 3 ;; esac`;
  grid.admin.write(name, `#!/bin/sh\n${script}`, 0o755);
  grid.admin.write("models", ["good", hostile, "slow", "other", "good too"].join("\n"));
  await grid.admin.attempt("gleaner run --each-line models --timeout 1 --", `./${name}`, "{}");
  await grid.signIn(page, "/jobs/1");
  await expect(page.getByRole("heading", { level: 1 })).toContainText("onerror");
  await expect(page.getByRole("alert")).toContainText("3 of 5 tasks failed");
  const failures = card(page, "Failures");
  await expect(failures.locator("summary")).toHaveText([/exit status 3.*2 tasks/, /timed out after 1s.*1 task/]);
  await expect(failures.getByRole("region", { name: "Standard error of task 2" })).toHaveText(
    `no such model: ${hostile}`,
  );
  await failures.getByRole("button", { name: "Task 2", exact: true }).press("Enter");
  await expect(card(page, "Task 2").getByText(hostile, { exact: true })).toBeVisible();
  await expect(page.locator("main img")).toHaveCount(0);
  await review(page, "job-failed");
  expect((await saved(page, "Download standard error of task 2")).content).toContain(hostile);
  expect((await saved(page, "results.csv")).content).toContain("3,slow,failed");

  await failures.locator("summary").last().press("Enter");
  await failures.getByRole("button", { name: "Task 3", exact: true }).click();
  await page.getByRole("button", { name: "Retry" }).click();
  await page.getByLabel("New limit").fill("1");
  await page.getByLabel("Unit").selectOption("minutes");
  await review(page, "job-retry");
  await page.getByLabel("New limit").press("Enter");
  await expect(page.getByRole("alert")).toContainText("2 of 5 tasks failed");
  await expect(failures.locator("summary")).toHaveCount(1);
  await expect(card(page, "Task 3")).toContainText("finished");
});

test("a result is saved under its own name, counters are shown, and another submitter sees nothing", async ({
  page,
  grid,
}) => {
  await grid.addClient("pc-7");
  grid.admin.write("words", "pear\napple\n");
  await grid.admin.run("gleaner sort words -o sorted.txt --detach");
  await grid.admin.run("gleaner job wait 1");
  await grid.admin.run("gleaner mapreduce --input words --output parts --mapper cat --reducer cat");
  await grid.signIn(page, "/jobs/1");
  const expiry = card(page, "Details").locator("dt:text-is('Expires') + dd");
  await expect(expiry).toContainText("not until its submitter has fetched");
  // Only the browser's own download may ask for it, or a result that nobody has could count as fetched.
  await page.route("**/result", (route) => route.abort());
  expect(await saved(page, "Download result")).toEqual({ name: "sorted.txt", content: "apple\npear\n" });
  await page.reload();
  await expect(expiry).toContainText(/\d{4}/);
  await expect(page.getByRole("button", { name: "Retry" })).toHaveCount(0);
  await page.goto(`${grid.url}/#/jobs/2`);
  await expect(card(page, "Counters").getByRole("row", { name: /map input records/i })).toContainText("2");
  await page.setViewportSize({ width: 800, height: 800 });
  await review(page, "job-finished");

  await page.getByRole("button", { name: "Sign out" }).click();
  await grid.signIn(page, "/jobs/1", await grid.submitter("eve"));
  await expect(page.getByRole("heading", { name: "You have no job 1" })).toBeVisible();
});

test("a report has failures but no controls, and says which tasks it lacks", async ({ page, desk }) => {
  desk.write("broken.sh", '#!/bin/sh\necho "task $1 is unwell" >&2; exit 3', 0o755);
  await desk.attempt("gleaner run --array 1-1000000 --report report.html -- ./broken.sh {}");
  await page.goto(`file://${desk.path("report.html")}`);
  await expect(page.getByRole("alert")).toContainText("stopped early");
  await expect(page.getByRole("region", { name: "Standard error of task" })).toHaveText(/^task \d is unwell$/);
  await expect(page.getByRole("button", { name: /Download|Retry|Forget/ })).toHaveCount(0);
  await page.getByLabel("Task number").fill("999999");
  await page.keyboard.press("Enter");
  await expect(card(page, "Task 999999")).toContainText("is not among them");
  await review(page, "job-report");
});

test("an embedded workflow's report keeps the log of its failure", async ({ page, desk }) => {
  desk.write("broken.sh", "#!/bin/sh\necho unwell >&2; exit 3", 0o755);
  const places = "[places]\nstart = { type = 'int', tokens = [1] }\nout = 'int'";
  desk.write("net.toml", `${places}\n[transitions.step]\ntake = 'start'\nrun = './broken.sh'\ngive.out = '7'`);
  await desk.attempt("gleaner flow run net.toml --report report.html");
  await page.goto(`file://${desk.path("report.html")}`);
  await expect(page.getByRole("alert").locator("pre")).toHaveText("unwell");
});
