import AxeBuilder from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";
import { Desk, Grid } from "./grid.js";

export { expect };

/** `grid` has no workers yet, and `desk` no login. A script error, a dialog or a breach of the CSP fails the test. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  grid: async ({}, use) => {
    const grid = await Grid.start();
    await use(grid);
    await grid.clear();
  },
  // biome-ignore lint/correctness/noEmptyPattern: likewise.
  desk: async ({}, use) => {
    const desk = new Desk();
    await use(desk);
    await desk.clear();
  },
  page: async ({ page }, use) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
    page.on("dialog", (dialog) => {
      faults.push(`a dialog said ${dialog.message()}`);
      dialog.dismiss();
    });
    await use(page);
    expect(faults).toEqual([]);
  },
});

/** Text that would run, or at least add an image, if a page took it for HTML. */
export const hostile = `<img src=x onerror=alert(1)>"'</script>`;

/** So many distinct lines, out of order. */
export const lines = (count) => Array.from({ length: count }, (_, line) => `${(line * 7919) % count} word\n`).join("");

/** Checks labels, roles and contrast in both themes. With `SCREENSHOTS=DIR`, it saves a picture of each. */
export async function review(page, name) {
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await new AxeBuilder({ page }).withTags(["wcag2a", "wcag2aa"]).setLegacyMode().analyze();
    if (process.env.SCREENSHOTS) {
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}.png`, fullPage: true });
    }
    expect(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`))).toEqual([]);
  }
}
