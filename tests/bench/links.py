"""A sort on a coordinator with a core of its own, alone and joined by PCs that each have a link of 100 Mbit/s."""

import argparse
import json
import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from contenders import PROGRAMS, Grid

PCS = 4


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
    grid.start([PROGRAMS / "gleaner-client", *options], f"pc{number}", "connected")


def tasks_of_pcs(grid: Grid) -> int:
    workers = json.loads(grid.gleaner("workers", "--json"))
    return sum(worker["tasks_finished"] for worker in workers if worker["name"] != "coordinator")


def compare(grid: Grid, megabytes: int, rounds: int) -> None:
    source, tasks_before = grid.home / "numbers", tasks_of_pcs(grid)
    with source.open("wb") as file:
        file.writelines(os.urandom(10**6) for _ in range(megabytes))
    seconds: dict[str, list[float]] = {"drain": [], "resume": []}
    for _ in range(rounds):
        for verb, times in seconds.items():
            grid.gleaner("worker", verb, "pc*")
            (grid.home / verb).unlink(missing_ok=True)
            os.sync()
            times.append(grid.time("sort", "--format", "u64", source, "-o", grid.home / verb).seconds)
        subprocess.run(["cmp", *(grid.home / verb for verb in seconds)], check=True)
    alone, joined = (median(times) for times in seconds.values())
    tasks = (tasks_of_pcs(grid) - tasks_before) / rounds
    print(
        f"{megabytes} MB: {alone:.2f} s alone, {joined:.2f} s joined ({joined / alone:.2f}x); PCs ran {tasks:.1f} tasks"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=int, nargs="*", default=[100, 1000, 4000])
    parser.add_argument("--rounds", type=int, default=5)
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
        for megabytes in arguments.megabytes:
            compare(grid, megabytes, arguments.rounds)


if __name__ == "__main__":
    main()
