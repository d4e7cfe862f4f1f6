"""A sort on a coordinator with a core of its own, alone and joined by PCs that each have a link of 100 Mbit/s."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import accumulate
from math import comb
from pathlib import Path
from statistics import median

from contenders import PROGRAMS, Grid

PCS = 4
RATIO_MAX = 1.05
PAIRS_MIN = 6
# The PCs are drained for the sort alone, and resumed for the other.
ORDERS = [("drain", "resume"), ("resume", "drain")]
# Megabytes, options and seconds. A PC gets a task only while very many are left, as in a sort of 10 GB.
CASES: dict[str, tuple[int, list[str], float]] = {"plain": (100, [], 70), "shared": (280, ["--blocks", "256"], 140)}


def run(line: str) -> None:
    subprocess.run(line.split(), check=True)


def add_pc(grid: Grid, number: int) -> None:
    """It reaches the coordinator at an address of its own, whose traffic is slowed in each direction."""
    address = f"127.0.1.{number}"
    for side, queue in [("dst", f"1:{number}1"), ("src", f"1:{number}2")]:
        run(f"tc class add dev lo parent 1: classid {queue} htb rate 100mbit quantum 65536")
        run(f"tc filter add dev lo parent 1: protocol ip u32 match ip {side} {address} flowid {queue}")
    invite = grid.invite("--address", address, "--name", f"pc{number}")
    options = ["run", "--headless", "--always", "--cores", "1", "--join", invite]
    # Real PCs would not take their CPU time from the coordinator.
    grid.start(["nice", "-19", PROGRAMS / "gleaner-client", *options], f"pc{number}", "connected")


def tasks_of_pcs(grid: Grid) -> int:
    workers = json.loads(grid.gleaner("workers", "--json"))
    return sum(worker["tasks_finished"] for worker in workers if worker["name"] != "coordinator")


def median_bounds(ratios: list[float]) -> tuple[float, float]:
    """The true median lies between these with a chance of at least 95%, whatever the noise is like."""
    count, ordered = len(ratios), sorted(ratios)
    tails = accumulate(comb(count, below) / 2**count for below in range(count))
    left_out = sum(tail <= 0.025 for tail in tails) - 1
    return ordered[left_out], ordered[-1 - left_out]


def time_sort(grid: Grid, verb: str, options: list[str]) -> float:
    grid.gleaner("worker", verb, "pc*")
    (grid.home / verb).unlink(missing_ok=True)
    os.sync()
    return grid.time("sort", "--format", "u64", *options, grid.home / "numbers", "-o", grid.home / verb).seconds


def compare(grid: Grid, megabytes: int, options: list[str], seconds: float) -> bool:
    """Times pairs, in both orders by turns, for so long. Returns whether the target is shown to be met."""
    with (grid.home / "numbers").open("wb") as file:
        file.writelines(os.urandom(10**6) for _ in range(megabytes))
    for verb in ORDERS[0]:
        time_sort(grid, verb, options)
    pairs: list[dict[str, float]] = []
    end, tasks_before = time.monotonic() + seconds, tasks_of_pcs(grid)
    while len(pairs) < PAIRS_MIN or time.monotonic() < end:
        for order in ORDERS:
            pairs.append({verb: time_sort(grid, verb, options) for verb in order})
        subprocess.run(["cmp", *(grid.home / verb for verb in ORDERS[0])], check=True)

    ratios = [pair["resume"] / pair["drain"] for pair in pairs]
    (low, high), tasks = median_bounds(ratios), (tasks_of_pcs(grid) - tasks_before) / len(pairs)
    alone, joined = (median(pair[verb] for pair in pairs) for verb in ORDERS[0])
    verdict = "met" if high <= RATIO_MAX else "missed" if low > RATIO_MAX else "unresolved; give it more --seconds"
    print(" ".join([f"{megabytes} MB", *options]) + f": {alone:.3f} s alone, {joined:.3f} s joined")
    print(f"  in each of {len(pairs)} pairs, the PCs ran {tasks:.1f} tasks")
    print(f"  median ratio {median(ratios):.3f}, and from {low:.3f} to {high:.3f} with 95% confidence: {verdict}")
    return high <= RATIO_MAX


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append")
    parser.add_argument("--seconds", type=float, help="for each case")
    arguments = parser.parse_args()
    run("ip link set lo up")
    run("tc qdisc add dev lo root handle 1: htb")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        grid = Grid(home, stack, address="0.0.0.0:0", local_cores=1)
        grid.serve()
        grid.gleaner("login", grid.invite("--role", "admin", "--address", "127.0.0.1"))
        for number in range(1, PCS + 1):
            add_pc(grid, number)
        cases = [CASES[name] for name in arguments.case or CASES]
        verdicts = [compare(grid, size, options, arguments.seconds or seconds) for size, options, seconds in cases]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
