import { cpSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, hostile, review, test } from "./fixtures.js";
import { button } from "./parts.js";

const rowOf = (page, name) => page.getByRole("row").filter({ has: page.getByRole("link", { name, exact: true }) });

/** Publishes a client that ends at once, so that the PC that tries it goes back. */
async function publishBrokenRelease(grid, platform) {
  grid.admin.write("client", `#!/bin/sh\nexit 1\n# gleaner-client release 9.0.0 ${platform}\0\n`);
  const release = await grid.admin.run("gleaner release sign client --key key");
  await grid.admin.run(`gleaner release publish ${release}`);
}

test("workers are selected, labelled, drained and revoked by keyboard, and text stays text", async ({ page, grid }) => {
  await Promise.all(["pc1", "pc2"].map((name) => grid.addClient(name, "--cores 1 --label own")));
  await grid.signIn(page, "/workers");
  await expect(rowOf(page, "pc2")).toContainText("idle");
  await page.getByLabel("Select this page").press("Space");
  await button(page, "Label").press("Enter");
  await page.keyboard.type(`lab, ${hostile}`);
  await page.keyboard.press("Enter");
  await expect(rowOf(page, "pc1")).toContainText(hostile);
  await expect(page.getByLabel("Search workers")).toBeFocused();

  await page.getByLabel("Select pc1").press("Space");
  await review(page, "workers");
  await page.keyboard.press("Enter");
  await expect(button(page, "Drain")).toBeFocused();
  await page.keyboard.press("Enter");
  await button(page, "drained 1").press("Enter");
  await expect(rowOf(page, "pc2")).toBeHidden();
  await page.getByRole("link", { name: "pc1" }).press("Enter");
  await button(page, "Resume").press("Enter");
  await expect(page.getByRole("row").nth(1)).toContainText("idle");
  await expect(page.getByRole("definition").filter({ hasText: hostile })).toBeVisible();
  await review(page, "worker");
  await page.goBack();
  await expect(page.getByText("No worker matches.")).toBeVisible();

  await page.goto(`${grid.url}/#/workers/pc2`);
  await button(page, "Revoke").press("Enter");
  await page.keyboard.press("Escape");
  expect(await grid.admin.run("gleaner workers")).toContain("pc2");
  await button(page, "Revoke").press("Enter");
  await page.getByRole("dialog", { name: "Revoke pc2?" }).getByRole("button", { name: "Revoke" }).press("Enter");
  await expect(page.getByRole("row").nth(1)).toContainText("revoked");
  await expect(page.locator("main img")).toHaveCount(0);

  await grid.signIn(page, "/workers?tab=policy", await grid.submitter("grace"));
  await expect(rowOf(page, "pc1")).toContainText("idle");
  await expect(page.getByRole("checkbox").or(button(page, "Invite"))).toHaveCount(0);
  await page.getByRole("link", { name: "pc1" }).click();
  await expect(page.getByRole("heading", { name: "Capabilities" })).toBeVisible();
  await expect(page.getByRole("heading", { name: "History" }).or(button(page, "Drain"))).toHaveCount(0);
});

test("the reason that a PC gives stays text", async ({ page, grid }) => {
  const desk = grid.newDesk();
  await desk.run(`gleaner-client join ${await grid.invite("--name pc1")}`);
  // Where logins can be listed, a tray that belongs to none of them is not heard.
  process.env.DBUS_SYSTEM_BUS_ADDRESS = `unix:path=${desk.path("no-bus")}`;
  const started = desk.start("gleaner-client run --headless --cores 1", "connected");
  delete process.env.DBUS_SYSTEM_BUS_ADDRESS;
  await started;
  const tray = connect(join(desk.root, "home/client/socket"));
  tray.write(`${JSON.stringify({ presence: { unknown: hostile } })}\n`);
  await grid.signIn(page, "/workers");
  await expect(rowOf(page, "pc1")).toContainText(hostile);
  await page.getByRole("link", { name: "pc1" }).click();
  await expect(page.getByRole("row").nth(1)).toContainText(hostile);
  await expect(page.locator("main img")).toHaveCount(0);
  tray.destroy();
});

test("an invite from the dialog lets a crowd in, which is searched, sorted and paged", async ({ page, grid }) => {
  await grid.signIn(page, "/workers");
  await button(page, "Invite").click();
  await page.getByLabel("Uses").fill("120");
  await page.getByLabel("Good for").fill("soon");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("not a time");
  await review(page, "invite");
  await page.getByLabel("Good for").fill("1h");
  await page.keyboard.press("Enter");
  const invite = (await page.locator("dialog .copy-line code").textContent()).split(" ").at(-1);
  await page.keyboard.press("Escape");
  await grid.newDesk().start(`examples/crowd ${invite} 120 4`, "connected");

  await expect(button(page, "idle 120")).toBeVisible();
  await button(page, "Next page").click();
  await expect(page.getByRole("row").nth(1)).toContainText("pc-00051");
  await button(page, "Name").press("Enter");
  await expect(page.getByRole("row").nth(1)).toContainText("pc-00120");
  await page.getByLabel("Search workers").pressSequentially("PC-0007");
  await page.reload();
  await expect(page.getByRole("row")).toHaveCount(1 + 10);
});

test("the policy editor points at the line of an error, and PCs follow what it saves", async ({ page, grid }) => {
  await grid.addClient("pc1");
  await grid.signIn(page, "/workers?tab=policy");
  const text = page.getByLabel("The policy, in TOML");
  await text.fill(`cores = 0\n\nmemory = ${JSON.stringify(hostile)}\n`);
  await text.press("Control+s");
  await expect(page.getByRole("alert")).toContainText("Line 3:");
  expect(await text.evaluate((area) => area.value.slice(0, area.selectionStart))).toBe("cores = 0\n\nmemory = ");
  await review(page, "policy");

  grid.admin.write("policy.toml", "cores = 1");
  await grid.admin.run("gleaner policy set policy.toml");
  await expect(page.getByText("Someone has set another policy")).toBeVisible();
  await text.fill("cores = 0\n[label.lab]\ncores = 1\n");
  await button(page, "Save").press("Enter");
  await expect(page.getByText("No worker has these labels at present: lab")).toBeVisible();
  await button(page, "List").click();
  await expect(rowOf(page, "pc1")).toContainText("allow this PC no cores");
});

test("what needs attention leads to the approval of a PC and to a halted rollout", async ({ page, grid }) => {
  const key = await grid.admin.run("gleaner release key key");
  const [pc, clone] = [grid.newDesk(), grid.newDesk()];
  await pc.run(`gleaner-client join ${await grid.invite(`--name pc1 --release-key ${key}`)}`);
  await pc.start("gleaner-client run --headless --always --cores 1", "connected");
  // A clone awaits approval, since its original's invite is used up.
  cpSync(join(pc.root, "home/client/credentials"), join(clone.root, "home/client/credentials"));
  await clone.start("gleaner-client run --headless --always --cores 1", "has yet to approve");
  await publishBrokenRelease(grid, JSON.parse(await grid.admin.run("gleaner workers --json"))[0].platform);

  await grid.signIn(page);
  await expect(page.getByText("The rollout of 9.0.0")).toBeVisible();
  await review(page, "overview-attention");
  await page.getByRole("link", { name: "Approve or reject" }).press("Enter");
  await expect(page.getByRole("row").nth(1)).toContainText("unapproved");
  await page.getByLabel("Select this page").check();
  await button(page, "Approve").click();
  await expect(button(page, "idle 2")).toBeVisible();

  await button(page, "Rollouts").click();
  await expect(page.getByRole("row", { name: "halted" })).toContainText("on pc1");
  await review(page, "rollouts");
  await grid.admin.run("gleaner worker revoke pc1");
  await button(page, "Resume").click();
  await button(page, "Halt").click();
  await expect(page.getByRole("row", { name: "halted" })).toContainText("by ada");
  await button(page, "Withdraw").click();
  await page.getByRole("dialog").getByRole("button", { name: "Withdraw" }).click();
  await expect(page.getByText("No release is published")).toBeVisible();
});
