"""Times Gleaner and its peers in turn, file to file, compares their outputs, and prints medians and ratios."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import nets
from contenders import (
    DATA,
    PROGRAMS,
    Contender,
    Run,
    embedded,
    grid,
    on_nodes,
    peer,
    sort_unstable,
    time_command,
    touch_memory,
)

U64 = ("--format", "u64")
BY_AMOUNT = ("-t", "\t", "-k4,4n")
TOURNAMENT = (*U64, "--plan", "tournament", "--blocks", "8")


def race(folder: Path, source: Path, contenders: dict[str, Contender], rounds: int) -> dict[str, Run]:
    """Each contender's median time and highest peak. Every output must equal the first contender's."""
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    expected, target = folder / "expected", folder / "output"
    expected.unlink(missing_ok=True)
    size = source.stat().st_size
    for _ in range(rounds):
        for name, contender in contenders.items():
            os.sync()
            subprocess.run(["cat", source], stdout=subprocess.DEVNULL, check=True)
            if size > 10**6:
                touch_memory(3 * size)
            runs[name].append(contender(source, target))
            if not expected.exists():
                target.rename(expected)
                continue
            if subprocess.run(["cmp", expected, target], check=False).returncode != 0:
                sys.exit(f"{name} gave a different output for {source.name}")
            target.unlink()
    return summarise(source.name, runs)


def alternate(title: str, timers: dict[str, Callable[[], Run]], rounds: int) -> dict[str, Run]:
    results = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return summarise(title, {name: [result[name] for result in results] for name in timers})


def summarise(title: str, runs: dict[str, list[Run]]) -> dict[str, Run]:
    print(f"\n{title}, median of {len(next(iter(runs.values())))}:")
    medians = {}
    for name, own in runs.items():
        seconds = [run.seconds for run in own]
        medians[name] = Run.summary(own)
        print(f"  {name:<28}{medians[name].seconds:8.3f} s   ({min(seconds):.3f} to {max(seconds):.3f})", flush=True)
    return medians


def verdict(measure: str, figure: str, target: str, is_met: bool) -> None:
    print(f"  => {measure}: {figure} (target {target}: {'met' if is_met else 'MISSED'})", flush=True)


def array(folder: Path, rounds: int) -> None:
    with grid(folder, 2) as on_grid:
        contenders = {
            "NumPy": peer("array", "NumPy"),
            "embedded": embedded(*U64),
            "--memory 512M": embedded(*U64, "--memory", "512M"),
            "grid of two clients": on_grid.contender(*U64),
        }
        numpy, unlimited, limited, remote = race(folder, DATA / "u64.bin", contenders, rounds).values()
    speed_up, slow_down = numpy.seconds / unlimited.seconds, limited.seconds / unlimited.seconds
    verdict("embedded", f"{speed_up:.2f}x NumPy", "2x", speed_up >= 2)
    verdict("--memory 512M", f"{slow_down:.2f}x the unlimited time", "at most 2x", slow_down <= 2)
    verdict("--memory 512M", f"{limited.peak_bytes / 1e6:.0f} MB resident", "under 640", limited.peak_bytes < 640e6)
    cost = remote.seconds / numpy.seconds
    verdict("grid", f"{cost:.2f}x NumPy's time", "at most 3x", cost <= 3)


def lines(folder: Path, rounds: int) -> None:
    peers = {name: peer("lines", name) for name in ["GNU sort", "DuckDB", "Polars"]}
    for name in ["text.txt", "ids.txt"]:
        with grid(folder, 2) as on_grid:
            runs = race(
                folder,
                DATA / name,
                {**peers, "embedded": embedded(), "grid of two clients": on_grid.contender()},
                rounds,
            )
        fastest = min(peers, key=lambda name: runs[name].seconds)
        speed_up = runs[fastest].seconds / runs["embedded"].seconds
        verdict("embedded", f"{speed_up:.2f}x {fastest}", "2.5x", speed_up >= 2.5)


def table(folder: Path, rounds: int) -> None:
    contenders = {name: peer("table", name) for name in ["GNU sort", "DuckDB", "Polars"]}
    with grid(folder, 2) as on_grid:
        contenders |= {"embedded": embedded(*BY_AMOUNT), "grid of two clients": on_grid.contender(*BY_AMOUNT)}
        runs = race(folder, DATA / "table.tsv", contenders, rounds)
    against_duckdb(runs, "embedded", 2)


def words(folder: Path, rounds: int) -> None:
    here = {name: peer("words", name) for name in ["DuckDB", "Polars"]} | {"embedded": embedded(command="wordcount")}
    with grid(folder, 2) as on_grid:
        remote = {"grid of two clients": on_grid.contender(command="wordcount")}
        runs = race(folder, DATA / "text.txt", here | remote, rounds)
    against_duckdb(runs, "embedded", 4)
    against_duckdb(runs, "grid of two clients", 1)

    limited = {"--memory 256M": embedded("--memory", "256M", command="wordcount")}
    runs = race(folder, DATA / "ids.txt", here | limited, rounds)
    against_duckdb(runs, "embedded", 2.5)
    print(f"  => --memory 256M: {runs['--memory 256M'].peak_bytes / 1e6:.0f} MB resident", flush=True)


def against_duckdb(runs: dict[str, Run], name: str, target: float) -> None:
    speed_up = runs["DuckDB"].seconds / runs[name].seconds
    verdict(name, f"{speed_up:.2f}x DuckDB", f"{target}x", speed_up >= target)


def small(folder: Path, rounds: int) -> None:
    source = folder / "1kB.txt"
    with (DATA / "text.txt").open("rb") as text:
        source.write_bytes(text.read(999) + b"\n")
    with grid(folder, 2) as on_grid:
        contenders = {
            "GNU sort": peer("lines", "GNU sort"),
            "embedded": embedded(),
            "grid of two clients": on_grid.contender(),
        }
        seconds = race(folder, source, contenders, 10 * rounds)["embedded"].seconds
    verdict("embedded", f"{seconds * 1000:.1f} ms", "under 20", seconds < 0.020)


def paper(folder: Path, _rounds: int) -> None:
    """The paper's experiment. It is run once, because on a grid each run moves about 50 GB."""

    def on_clients(count: int) -> Contender:
        def sort(source: Path, target: Path) -> Run:
            with grid(folder, count) as on_grid:
                return on_grid.contender(*TOURNAMENT)(source, target)

        return sort

    contenders: dict[str, Contender] = {"sort_unstable": sort_unstable}
    for count in [1, 2, 4, 8]:
        contenders[f"embedded, workers: {count}"] = embedded(*TOURNAMENT, "--threads", str(count))
    for count in [1, 2, 4, 8]:
        contenders[f"grid, workers: {count}"] = on_clients(count)
    race(folder, DATA / "u64.bin", contenders, 1)


def tasks(folder: Path, rounds: int) -> None:
    cores, sweep = len(os.sched_getaffinity(0)), ["run", "--array", "1-10000", "--", "/bin/true"]
    with grid(folder, 1, cores) as on_grid:
        timers = {
            "xargs -P": lambda: time_command(["sh", "-c", f"seq 10000 | xargs -P{cores} -n1 /bin/true"]),
            "embedded": lambda: time_command([PROGRAMS / "gleaner", *sweep], folder),
            "grid of one client": lambda: on_grid.time(*sweep),
        }
        xargs, _, remote = alternate("10,000 x /bin/true", timers, rounds).values()
        cost = remote.seconds / xargs.seconds
        verdict("grid", f"{cost:.2f}x xargs's time", "at most 1.3x", cost <= 1.3)

        def one_task() -> Run:
            # Long enough for the client to dismiss its idle processes.
            time.sleep(4)
            return on_grid.time("run", "--", "/bin/true")

        seconds = alternate("One task", {"idle grid": one_task}, rounds)["idle grid"].seconds
        verdict("submit to result", f"{seconds * 1000:.1f} ms", "under 50", seconds < 0.05)
    with grid(folder, 1, cores) as on_grid:
        before = on_grid.coordinator_peak_bytes()
        submit = [str(PROGRAMS / "gleaner"), "run", "--array", "1-1000000", "--detach", "--", "/bin/true"]
        seconds = alternate("An array of a million", {"submit": lambda: time_command([*submit], on_grid.home)}, 1)[
            "submit"
        ].seconds
        growth = on_grid.coordinator_peak_bytes() - before
    verdict("submitting", f"{seconds * 1000:.0f} ms", "under 1000", seconds < 1)
    verdict("the coordinator grew by", f"{growth / 1e6:.1f} MB", "under 100", growth < 100e6)


def flows(folder: Path, rounds: int) -> None:
    def timer(verb: str, name: str, text: str) -> Callable[[], Run]:
        (folder / name).write_text(text)
        return lambda: time_command([PROGRAMS / "gleaner", "flow", verb, folder / name], folder)

    timers = {
        "none waiting": timer("run", "alone.toml", nets.counter(0)),
        "a million waiting": timer("run", "crowded.toml", nets.counter(1_000_000)),
    }
    for name, run in alternate(f"{nets.FIRINGS:,} firings", timers, rounds).items():
        rate = nets.FIRINGS / run.seconds
        verdict(name, f"{rate:,.0f} a second, {run.peak_bytes / 1e6:.0f} MB", "200,000", rate >= 200_000)
    check = alternate("Kanban", {"flow check": timer("check", "kanban.toml", nets.kanban(5))}, rounds)["flow check"]
    verdict(
        "2.5 million states", f"{check.seconds:.2f} s, {check.peak_bytes / 1e6:.0f} MB", "under 5", check.seconds < 5
    )


def cluster(folder: Path, rounds: int) -> None:
    counts = {"DuckDB": peer("words", "DuckDB"), "2 TCP nodes": on_nodes("wordcount")}
    against_duckdb(race(folder, DATA / "text.txt", counts, rounds), "2 TCP nodes", 3)
    sorts = {"NumPy": peer("array", "NumPy"), "2 TCP nodes": on_nodes("sort", *U64)}
    numpy, nodes = race(folder, DATA / "u64.bin", sorts, rounds).values()
    verdict("2 TCP nodes", f"{numpy.seconds / nodes.seconds:.2f}x NumPy", "1x", nodes.seconds < numpy.seconds)
    empty: list[str | Path] = [PROGRAMS / "gleaner-cluster", "--nodes", "4", "sort", "/dev/null"]
    seconds = alternate("An empty run", {"4 nodes": lambda: time_command(empty, folder)}, 10 * rounds)[
        "4 nodes"
    ].seconds
    verdict("start and stop", f"{seconds * 1000:.1f} ms", "under 300", seconds < 0.3)


SUITES: dict[str, Callable[[Path, int], None]] = {
    "small": small,
    "tasks": tasks,
    "lines": lines,
    "table": table,
    "words": words,
    "flows": flows,
    "cluster": cluster,
    "array": array,
    "paper": paper,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=SUITES, help="may be repeated; by default, all")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=DATA.parent) as folder:
        for suite in arguments.suite or SUITES:
            SUITES[suite](Path(folder), arguments.rounds)


if __name__ == "__main__":
    main()
