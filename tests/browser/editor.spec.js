import { readFileSync } from "node:fs";
import { expect, hostile, review, test } from "./fixtures.js";
import { button } from "./parts.js";

const STUCK = `# Two workers take two tools in opposite orders.
[places]
left = { tokens = 1 }
right = { tokens = 1 }
saw = { tokens = 1 } # There is only one.
drill = { tokens = 1 }
has_saw = "token"
has_drill = "token"
done = { output = true }

[transitions]
take_saw = { take = ["left", "saw"], give = "has_saw" }
take_drill = { take = ["right", "drill"], give = "has_drill" }
finish_left = { take = ["has_saw", "drill"], give = ["done", "saw", "drill"] }
finish_right = { take = ["has_drill", "saw"], give = ["done", "saw", "drill"] }
`;

const toml = (page) => page.getByRole("textbox", { name: "TOML" });
const item = (page, id) => page.locator(`[data-item="${id}"]`);

async function choose(page, opener, name, content) {
  const chooser = page.waitForEvent("filechooser");
  await opener.click();
  await (await chooser).setFiles({ name, mimeType: "text/plain", buffer: Buffer.from(content) });
}

async function saved(page) {
  const download = page.waitForEvent("download");
  await page.keyboard.press("Control+s");
  return readFileSync(await (await download).path());
}

test("a net is built, checked and run by keyboard alone", async ({ page, grid }) => {
  await grid.addClient("pc");
  await grid.signIn(page, "/editor");
  await expect(page.getByRole("heading", { name: "An empty net" })).toBeVisible();
  const { keyboard } = page;
  const press = async (...keys) => {
    for (const key of keys) await keyboard.press(key);
  };
  async function add(key, kind, name) {
    await press(key);
    await expect(page.getByLabel("Name", { exact: true })).toBeFocused();
    await keyboard.type(`${name}\n`);
    await expect(item(page, `${kind}:${name}`)).toBeVisible();
  }
  async function leaveFields(id) {
    await press("Escape");
    await expect(item(page, id)).toBeFocused();
  }

  await add("p", "place", "word");
  await press("Tab", "s", "Tab", "Tab", "Space");
  await leaveFields("place:word");
  await add("p", "place", "loud");
  await press("Tab", "s", "Tab", "Tab", "Tab", "Space");
  await leaveFields("place:loud");
  await add("t", "transition", "shout");
  await press("Tab", "Tab");
  await keyboard.type("echo {word}!\n");
  await expect(toml(page)).toHaveValue(/echo/);
  await leaveFields("transition:shout");
  await press("Home", "c", "PageDown", "PageDown", "Enter");
  await expect(item(page, "arc:take:word:shout")).toBeAttached();
  await press("c", "PageUp", "Enter");
  const built = `[places]
word = { type = "string", input = true }
loud = { type = "string", output = true }

[transitions.shout]
run = "echo {word}!"
take = "word"
give.loud = "text"
`;
  await expect(toml(page)).toHaveValue(built);

  await press("Delete");
  await expect(item(page, "place:loud")).toBeHidden();
  await press("Control+z");
  await expect(toml(page)).toHaveValue(built);
  await press("Control+Enter");
  await expect(page.getByText("Passed", { exact: true })).toBeVisible();
  await press("Control+Shift+Enter");
  await expect(page.getByRole("dialog").getByLabel("word")).toBeFocused();
  await keyboard.type("hello");
  await press("Tab", "Tab", "Enter");
  await expect(page).toHaveURL(/#\/jobs\/1$/);
  expect(await grid.admin.run("gleaner job fetch 1 --wait")).toBe("hello!");
});

test("a net is built by mouse, and its mistakes are marked", async ({ page, grid }) => {
  await grid.signIn(page, "/editor");
  await expect(button(page, "A mutex")).toBeVisible();
  await review(page, "editor-empty");
  await button(page, "Add place").click();
  await page.getByLabel("Tokens at the start").fill("2");
  await button(page, "Add transition").click();
  await page.getByLabel("Guard").fill("plase1 != null");
  await item(page, "place:place1").locator(".body").click();
  await item(page, "place:place1").locator(".net-handle").dragTo(item(page, "transition:transition1"));
  await page.getByLabel("Weight").fill("2");
  await button(page, "Check").click();
  await expect(toml(page)).toHaveValue(/take = \{ place1 = \{ place = "place1", weight = 2 \} \}/);
  await expect(page.getByRole("list", { name: "Problems" })).toContainText("did you mean place1?");
  await expect(item(page, "transition:transition1")).toHaveAttribute("data-tone", "error");
  await page.getByLabel("Kind").selectOption("read");
  await expect(item(page, "arc:read:place1:transition1")).toHaveAttribute("aria-pressed", "true");
  await expect(page.getByText("The net has changed since")).toBeVisible();
  await button(page, "Undo").click();
  await button(page, "line 5").click();
  await expect(toml(page)).toBeFocused();
  await review(page, "editor-mistake");

  await page.getByLabel("Name", { exact: true }).fill(hostile);
  await item(page, "place:place1").locator(".body").click();
  await expect(page.getByRole("list").first()).toContainText(hostile);
  await page.getByLabel("Name", { exact: true }).fill("no spaces");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("use letters, digits");
  await page.keyboard.press("Escape");
  await button(page, "Remove").click();
  await expect(toml(page)).not.toHaveValue(/place1/);
  await button(page, "Undo").click();
  await expect(item(page, "place:place1")).toBeVisible();
  await button(page, "Redo").click();
  await expect(item(page, "place:place1")).toBeHidden();
});

test("a deadlock's trace is stepped through on the net, which follows the text", async ({ page, grid }) => {
  await grid.signIn(page, "/editor");
  await toml(page).fill(STUCK);
  await button(page, "Check").click();
  const trace = page.getByRole("group", { name: "Trace" });
  await expect(trace).toContainText("Firing 2 of 2: take_drill. Nothing can fire now.has_drill = 1, has_saw = 1");
  await expect(item(page, "place:has_saw")).toHaveAttribute("data-tone", "error");
  await expect(item(page, "transition:take_saw")).toHaveAttribute("data-tone", "trace");
  await review(page, "editor-deadlock");
  await trace.getByRole("slider").press("ArrowLeft");
  await expect(item(page, "transition:take_saw")).toHaveAttribute("data-tone", "active");
  await expect(item(page, "place:drill")).toHaveAccessibleName(/1 token/);
  await expect(item(page, "place:saw")).toHaveAccessibleName(/0 tokens/);

  await toml(page).fill(`${STUCK}[oops`);
  await expect(page.getByRole("alert")).toContainText("Go to line 16");
  await toml(page).fill(
    STUCK.replaceAll("{ tokens = 1 }", "{ tokens = 2 }").replace("left = { tokens = 2", "left = { tokens = 1"),
  );
  await page.keyboard.press("Control+Enter");
  await expect(page.getByText("Passed", { exact: true })).toBeVisible();
  await expect(trace).toBeHidden();
});

test("a file keeps its comments and its encoding, through an edit and a reload", async ({ page, grid }) => {
  const onWindows = (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
  await grid.signIn(page, "/editor");
  await choose(page, button(page, "Open"), "tools.toml", onWindows(STUCK));
  await expect(toml(page)).toHaveValue(STUCK);
  expect(await saved(page)).toEqual(onWindows(STUCK));

  await page.setViewportSize({ width: 800, height: 700 });
  await item(page, "place:saw").locator(".body").click();
  await review(page, "editor-narrow");
  await page.getByLabel("Name", { exact: true }).fill("axe");
  const renamed = STUCK.replaceAll(/\bsaw\b/g, "axe");
  expect(await saved(page)).toEqual(onWindows(renamed));
  await page.reload();
  await expect(toml(page)).toHaveValue(renamed);
  await choose(page, button(page, "Open"), "other.toml", "# Another.\n");
  await expect(toml(page)).toHaveValue("# Another.\n");
  await button(page, "Undo").click();
  await expect(page.getByRole("heading", { name: "tools.toml" })).toBeVisible();
  expect(await saved(page)).toEqual(onWindows(renamed));
});

test("keys, parameters and a sub-net are set in the inspector, and reach the job", async ({ page, grid }) => {
  await grid.addClient("pc");
  await grid.signIn(page, "/editor");
  await button(page, "A sub-net").click();
  await button(page, "Add a key").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Key").fill("parameters.more");
  await dialog.getByLabel("Value").fill("one");
  await button(dialog, "Add").click();
  await expect(dialog.getByRole("alert")).toContainText("a string needs quotes");
  await dialog.getByLabel("Value").fill("1");
  await button(dialog, "Add").click();
  await item(page, "transition:sum_of_squares").click();
  await page.getByLabel("with.count").fill("count + more");
  await page.getByRole("button", { name: "take count", exact: true }).click();
  await page.getByLabel("Variable").fill("n");
  await page.keyboard.press("Enter");
  await expect(toml(page)).toHaveValue(/with.count = "n \+ more"\ngive.answer = "\{'count': n,/);
  await button(page, "Check").click();
  await expect(page.getByRole("list", { name: "Problems" })).toContainText("fan.toml");
  await review(page, "editor-arc");
  await button(page, "Run").click();
  await dialog.getByLabel("count").fill("1");
  await dialog.getByLabel("more").fill("2");
  await button(dialog, "Run").click();
  await expect(page).toHaveURL(/#\/jobs\/1$/);
  expect(JSON.parse(await grid.admin.run("gleaner job fetch 1 --wait"))).toEqual({ count: 1, total: 14 });
  await page.goBack();
  await expect(button(page, "Undo")).toBeEnabled();
});

test("an example runs on a file from the browser", async ({ page, grid }) => {
  await grid.addClient("pc");
  await grid.signIn(page, "/editor");
  await button(page, "Examples").click();
  await page.getByRole("dialog").getByRole("button", { name: "A pipeline" }).click();
  await button(page, "Run").click();
  const dialog = page.getByRole("dialog");
  await button(dialog, "Run").click();
  await expect(dialog.getByRole("alert")).toContainText("raw needs a file");
  await choose(page, button(dialog, "Add files"), "scores.csv", "# name,score\nann,1\nbob,3\n");
  await expect(dialog.getByLabel("scores.csv")).toBeChecked();
  await review(page, "editor-run");
  await button(dialog, "Run").click();
  await expect(page).toHaveURL(/#\/jobs\/1$/);
  expect(await grid.admin.run("gleaner job fetch 1 --wait")).toBe("bob,3\nann,1");
});
