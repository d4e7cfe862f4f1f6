// A coordinator, its clients and its users, as real processes on loopback.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const programs = process.env.GLEANER_PROGRAMS ?? join(import.meta.dirname, "../../target/debug");

/** One user's working folder and `GLEANER_HOME`. A command is a line that is split at spaces, and any further words. */
export class Desk {
  processes = [];

  constructor() {
    this.root = mkdtempSync(join(tmpdir(), "gleaner-"));
    mkdirSync(this.path(""));
  }

  path(name) {
    return join(this.root, "work", name);
  }

  write(name, content, mode = 0o644) {
    writeFileSync(this.path(name), content, { mode });
  }

  read(name) {
    return readFileSync(this.path(name), "utf8");
  }

  /** Gives `{ status, stdout, stderr }`, whatever the status. */
  attempt(line, ...words) {
    return new Promise((resolve) => {
      const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
      execFile(...this.#invocation(line, words), done).stdin.end();
    });
  }

  /** Gives standard output, trimmed, and fails unless the command succeeds. */
  async run(line, ...words) {
    const { status, stdout, stderr } = await this.attempt(line, ...words);
    if (status !== 0) throw new Error(`${line} ended with ${status}: ${stderr}`);
    return stdout.trim();
  }

  /** Gives the process once its standard error has `message`. */
  start(line, message) {
    const child = spawn(...this.#invocation(line, []));
    this.processes.push(child);
    child.log = "";
    child.stdout.resume();
    return new Promise((resolve, reject) => {
      child.on("exit", () => reject(new Error(`${line} ended: ${child.log}`)));
      child.stderr.on("data", (text) => {
        child.log += text;
        if (child.log.includes(message)) resolve(child);
      });
    });
  }

  async clear() {
    await Promise.all(this.processes.map(stop));
    rmSync(this.root, { recursive: true, force: true, maxRetries: 10 });
  }

  #invocation(line, words) {
    const [program, ...first] = line.trim().split(/\s+/);
    const env = { ...process.env, GLEANER_HOME: join(this.root, "home") };
    return [join(programs, program), [...first, ...words], { cwd: this.path(""), env, maxBuffer: 1 << 28 }];
  }
}

export class Grid {
  /** Logged in as `ada`. The coordinator runs here too, with its data in `grid`. */
  admin = new Desk();
  #desks = [this.admin];
  // Clients send from 127.0.0.1, so none of them can take these ports while the coordinator restarts.
  #addresses = "--listen 127.0.0.2:0 --web 127.0.0.2:0";

  static async start(options = "--local-cores 0") {
    const grid = new Grid();
    await grid.startCoordinator(options);
    await grid.admin.run(`gleaner login ${await grid.invite("--role admin --name ada")}`);
    return grid;
  }

  async startCoordinator(options = "--local-cores 0") {
    this.coordinator = await this.admin.start(
      `gleaner serve --data grid ${this.#addresses} ${options}`,
      "listening on",
    );
    this.url = this.coordinator.log.match(/dashboard is at (\S+);/)[1];
    this.#addresses = `--listen ${this.coordinator.log.match(/listening on (\S+)/)[1]} --web ${new URL(this.url).host}`;
  }

  invite(options = "") {
    return this.admin.run(`gleaner invite --data grid ${options}`);
  }

  newDesk() {
    const desk = new Desk();
    this.#desks.unshift(desk);
    return desk;
  }

  /** Gives `{ desk, client }` once the PC can take tasks. */
  async addClient(name, options = "--cores 1") {
    const desk = this.newDesk();
    await desk.run(`gleaner-client join ${await this.invite(`--name ${name}`)}`);
    return { desk, client: await desk.start(`gleaner-client run --headless --always ${options}`, "connected") };
  }

  async submitter(name) {
    const desk = this.newDesk();
    await desk.run(`gleaner login ${await this.invite(`--role submitter --name ${name}`)}`);
    return desk;
  }

  /** Opens the one-time link, and then the page at `route`. */
  async signIn(page, route = "/", desk = this.admin) {
    await page.goto(await desk.run("gleaner dashboard --no-open"));
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    await page.goto(`${this.url}/#${route}`);
  }

  async clear() {
    for (const desk of this.#desks) await desk.clear();
  }
}

export async function stop(child) {
  if (child.exitCode === null && child.signalCode === null && child.kill("SIGKILL")) await once(child, "exit");
}
