import { execFileSync } from "node:child_process";

const chromium = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();

export default {
  testMatch: "*.spec.js",
  outputDir: `../../target/dashboard/results-${process.ppid}`,
  reporter: "list",
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    viewport: { width: 1360, height: 860 },
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath: chromium, args: ["--disable-gpu", "--disable-quic"] },
  },
};
