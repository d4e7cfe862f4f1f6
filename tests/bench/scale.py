"""The coordinator at scale: its rate of tasks, its restart, and its memory. The workers are `crowd`'s."""

import argparse
import json
import os
import signal
import time
from pathlib import Path
from statistics import median
from typing import Any

from contenders import PROGRAMS, Grid, grid

RESTARTS = 3
WATCHED_SECONDS = 30
PCS_PER_RELAY = 5000
RETURN_SECONDS_MAX = 120


def add_crowd(grid: Grid, workers: int, cores: int, task_ms: int = 0, relays: int = 0) -> None:
    arguments = [grid.invite("--uses", str(workers)), str(workers), str(cores), str(task_ms)]
    arguments += [grid.invite("--role", "relay", "--uses", str(relays)), str(relays)] if relays else []
    grid.client_pids.append(grid.start([PROGRAMS / "examples/crowd", *arguments], "crowd", f"{workers} connected"))


def submit(grid: Grid, *parameters: str | Path) -> str:
    return grid.gleaner("run", "--detach", *parameters, "--", "true", "{}")


def status(grid: Grid, verb: str, job: str) -> dict[str, Any]:
    return dict(json.loads(grid.gleaner("job", verb, job, "--json")))


def cpu_seconds(grid: Grid) -> float:
    fields = Path(f"/proc/{grid.coordinator_pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def watch(grid: Grid) -> float:
    """How many cores the coordinator uses."""
    cpu_before = cpu_seconds(grid)
    time.sleep(WATCHED_SECONDS)
    return (cpu_seconds(grid) - cpu_before) / WATCHED_SECONDS


def footprint(grid: Grid) -> str:
    stored = sum(path.stat().st_blocks * 512 for path in (grid.home / "data").rglob("*"))
    return f"at most {grid.coordinator_peak_bytes() / 1e6:.0f} MB of memory, and {stored / 1e6:.0f} MB of disk"


def restart_seconds(grid: Grid) -> float:
    """From the start of a coordinator that was killed, until it has answered a command."""
    os.kill(grid.coordinator_pid, signal.SIGKILL)
    os.waitid(os.P_PID, grid.coordinator_pid, os.WEXITED | os.WNOWAIT)
    start = time.perf_counter()
    grid.serve()
    grid.gleaner("jobs")
    return time.perf_counter() - start


def report_restart(grid: Grid, held: str) -> None:
    times = [restart_seconds(grid) for _ in range(RESTARTS)]
    print(f"Restart with {held}: median {median(times):.2f} s, at most {max(times):.2f}; {footprint(grid)}")


def tasks(grid: Grid, count: int) -> None:
    add_crowd(grid, workers=16, cores=4)
    cpu_before = cpu_seconds(grid)
    job = status(grid, "wait", submit(grid, "--array", f"1-{count}"))
    assert job["tasks"]["finished"] == count
    cpu_us = (cpu_seconds(grid) - cpu_before) / count * 1e6
    print(f"{count} empty tasks: {count / job['seconds']:.0f} a second, {cpu_us:.0f} us of CPU each; {footprint(grid)}")
    grid.gleaner("worker", "drain", "*")
    submit(grid, "--array", f"1-{count}")
    report_restart(grid, f"{count} tasks queued and as many ended")


def queue(grid: Grid, count: int) -> None:
    lines = grid.home / "lines.txt"
    lines.write_text("".join(f"samples/batch-{number % 977}/specimen-{number}.dat\n" for number in range(count)))
    submit(grid, "--each-line", lines)
    report_restart(grid, f"{count} tasks queued, each with a line of its own")


def workers(grid: Grid, count: int) -> None:
    add_crowd(grid, count, cores=4, task_ms=20_000)
    for doing in ["idle", "on tasks of 20 s"]:
        job = None if doing == "idle" else submit(grid, "--array", "1-1000000")
        cores = watch(grid)
        states = [worker["state"] for worker in json.loads(grid.gleaner("workers", "--json"))]
        print(f"{count} workers {doing}: {states.count('offline')} offline, {cores:.2f} cores, {footprint(grid)}")
        if job:
            print(f"  their job: {status(grid, 'show', job)['tasks']}")


def relays(grid: Grid, count: int) -> None:
    """`crowd` plays the relays too, so this measures the coordinator, and says nothing of a relay's own cost."""
    start, log = time.perf_counter(), grid.home / "crowd.log"
    add_crowd(grid, count, cores=2, task_ms=600_000, relays=max(2, round(count / PCS_PER_RELAY)))
    print(f"{count} workers behind relays enrolled and connected in {time.perf_counter() - start:.0f} s")
    print(f"  idle: {watch(grid):.2f} cores, {footprint(grid)}")

    start, job = time.perf_counter(), submit(grid, "--array", f"1-{10 * count}")
    while status(grid, "show", job)["tasks"]["running"] < 2 * count:
        assert time.perf_counter() < start + RETURN_SECONDS_MAX, "some cores get no task"
        time.sleep(0.1)
    print(f"  each of {2 * count} cores had a task of 10 minutes after {time.perf_counter() - start:.1f} s")
    print(f"  working: {watch(grid):.2f} cores, {footprint(grid)}; {status(grid, 'show', job)['tasks']}")

    announced, start = log.read_text().count(" connected"), time.perf_counter()
    print(f"  restarted in {restart_seconds(grid):.1f} s")
    while log.read_text().count(" connected") == announced:
        assert time.perf_counter() < start + RETURN_SECONDS_MAX, f"some do not return: {log.read_text()[-500:]}"
        time.sleep(0.05)
    seconds = time.perf_counter() - start
    print(f"  all were back after {seconds:.1f} s, or {count / seconds:.0f} a second")
    print(f"  that took {cpu_seconds(grid):.1f} s of the coordinator's CPU; {status(grid, 'show', job)['tasks']}")


def main() -> None:
    usual = {"tasks": (tasks, 1_000_000), "queue": (queue, 1_000_000), "workers": (workers, 10_000)}
    parts = {**usual, "relays": (relays, 100_000)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="by default, all but relays")
    parser.add_argument("--scale", type=float, default=1, help="a factor for the numbers of tasks and workers")
    arguments = parser.parse_args()
    for name in arguments.part or usual:
        measure, count = parts[name]
        with grid(Path("/var/tmp"), clients=0) as started:
            measure(started, round(count * arguments.scale))


if __name__ == "__main__":
    main()
