import { expect, hostile, lines, review, test } from "./fixtures.js";
import { panelOf } from "./parts.js";

const card = (page, title) => page.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });

const OUTER = `
[places]
note = { type = "string", tokens = [${JSON.stringify(hostile)}] }
size = { type = "int", input = true, tokens = [3, 5] }
done = { type = "int", output = true }

[transitions.each]
take = "size"
read = "note"
net = "inner.toml"
with.size = "size"
give.done = "size"
`;

const INNER = `
[places]
size = { type = "int", input = true }
item = "int"
seen = "int"
expected = "int"
counted = "token"

[transitions.spread]
take = "size"
give_each.item = "range(size)"
give.expected = "size"

[transitions.work]
take = "item"
run = "true"
give = { seen = "item", counted = 1 }

[transitions.rest]
take = { expected = "expected", all = { place = "counted", weight = "expected" } }
run = "sleep 600"
`;

test("a tournament's DAG is whole before it runs, follows the job, and works by keyboard", async ({ page, grid }) => {
  grid.admin.write("in", lines(5000));
  await grid.admin.run("gleaner sort in --plan tournament --detach -o out");
  await grid.signIn(page, "/jobs/1");
  const dag = card(page, "Merge DAG");
  await expect(dag.getByRole("button", { name: /merge blocks .* planned/ })).toHaveCount(28);
  await expect(dag.getByText(/^Tier \d+$/)).toHaveCount(10);
  const columns = await dag.locator(".dag-task").evaluateAll((all) => all.map((it) => it.getBoundingClientRect().x));
  expect(new Set(columns.map(Math.round)).size).toBe(11);
  await dag.getByRole("button", { name: "merge blocks 1 and 2" }).click();
  await expect(dag.getByRole("status")).toContainText("It reads from tasks 1 and 2");
  await review(page, "dag-planned");

  await grid.addClient("pc");
  await expect(dag.getByRole("button", { name: "finished" })).toHaveCount(36);
  await dag.getByRole("application").focus();
  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowRight");
  await expect(dag.getByRole("button", { name: "merge blocks 1 and 2" })).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(panelOf(page)).toContainText("Task 9");
  await review(page, "dag-finished");
  await page.keyboard.press("Escape");
  await expect(panelOf(page)).toBeHidden();

  const first = dag.getByRole("button", { name: "sort block 1," });
  const [fitted, frame] = [await first.boundingBox(), await dag.getByRole("application").boundingBox()];
  await page.keyboard.press("+");
  await expect.poll(async () => (await first.boundingBox()).width).toBeGreaterThan(fitted.width * 1.2);
  await dag.getByRole("button", { name: "Fit" }).click();
  await expect.poll(async () => (await first.boundingBox()).x).toBeCloseTo(fitted.x);
  await page.mouse.move(frame.x + 5, frame.y + frame.height / 2);
  await page.mouse.down();
  await page.mouse.move(frame.x + 105, frame.y + frame.height / 2, { steps: 4 });
  await page.mouse.up();
  await expect.poll(async () => (await first.boundingBox()).x).toBeCloseTo(fitted.x + 100, 0);
});

test("a large sort is summarised by tier, and independent tasks have no graph", async ({ page, grid }) => {
  grid.admin.write("in", lines(5000));
  await grid.admin.run("gleaner sort in --plan tournament --blocks 1024 --detach -o out");
  await grid.admin.run("gleaner run --array 1-3 --detach -- true");
  await grid.signIn(page, "/jobs/1");
  const dag = card(page, "Merge DAG");
  await dag.getByRole("button", { name: "1,024 sorts" }).click();
  await page.keyboard.press("PageDown");
  await page.keyboard.press("Enter");
  await expect(dag.getByRole("status")).toContainText(/merges in tiers 1 to \d+: .* planned/);
  await review(page, "dag-tiers");

  await page.goto(`${grid.url}/#/jobs/2`);
  await expect(page.getByRole("heading", { name: "run true" })).toBeVisible();
  await expect(page.locator(".diagram")).toHaveCount(0);
});

test("a net shows its live marking, its tokens as text, and its sub-nets", async ({ page, grid }) => {
  grid.admin.write("outer.toml", OUTER);
  grid.admin.write("inner.toml", INNER);
  await grid.admin.run("gleaner flow run outer.toml --detach -o out");
  await grid.signIn(page, "/jobs/1");
  const net = card(page, "Net");
  await net.getByRole("button", { name: "Place note, 1 token" }).click();
  await expect(net.getByLabel("Place note", { exact: true })).toContainText("<img src=x onerror=alert(1)>");
  await net.getByRole("button", { name: "Arc, each reads from note" }).press("Enter");
  await expect(net).toContainText("1 token each time that it fires");
  await net.getByRole("button", { name: "Transition each: 2 running" }).click();
  await net.getByRole("button", { name: "Show its sub-net" }).click();
  await expect(net).toContainText("2 instances of inner.toml");

  const seen = net.getByRole("button", { name: "Place seen" });
  await expect(seen).toHaveAccessibleName("Place seen, 0 tokens");
  const place = await seen.getAttribute("transform");
  await grid.addClient("pc", "--cores 2");
  await expect(seen).toHaveAccessibleName("Place seen, 8 tokens");
  await expect(seen).toHaveAttribute("transform", place);
  await net.getByRole("button", { name: "Transition rest: 2 running" }).click();
  await net
    .getByRole("button", { name: /Task \d+, started/ })
    .first()
    .click();
  await expect(panelOf(page)).toContainText("sleep 600");
  await review(page, "net-live");
});

test("a net that fires without tasks moves too, and one that is too large says so", async ({ page, grid }) => {
  const places = Array.from({ length: 400 }, (_, number) => `p${number} = { tokens = 1 }\n`).join("");
  grid.admin.write("wide.toml", `[places]\n${places}[transitions.t]\ntake = "p0"`);
  await grid.admin.run("gleaner flow run wide.toml --detach -o wide");
  await grid.signIn(page, "/jobs/1");
  await expect(card(page, "Net")).toContainText("too large to draw: it has 401 places and transitions");

  grid.admin.write(
    "loop.toml",
    `[places]\nn = { type = "int", tokens = [0] }\n[transitions.t]\ntake = "n"\ngive.n = "n + 1"`,
  );
  await grid.admin.run("gleaner flow run loop.toml --max-firings 1000000000 --detach -o loop");
  await page.goto(`${grid.url}/#/jobs/2`);
  const transition = card(page, "Net").getByRole("button", { name: /Transition t: \d/ });
  await expect(transition).not.toHaveAttribute("aria-label", await transition.getAttribute("aria-label"));
});
