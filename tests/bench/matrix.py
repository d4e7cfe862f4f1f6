"""Times every job on every shape of input, at each size and through each interface, against the fastest peer."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from contenders import DATA, HERE, PROGRAMS, Grid, Run, grid, time_command, touch_memory
from peers import MAPPER, PEERS, REDUCER, run_peer

SIZES = {"1kB": 10**3, "10MB": 10**7, "100MB": 10**8, "1GB": 10**9}
LINES = ["text", "sorted", "reversed", "few keys", "skew", "long prefixes", "short lines", "long lines"]
LINES += ["other alphabets", "gzip", "zstd", "pipe", "small files"]
TENTH_SIZE = SIZES["1GB"]
# A peer that was this much slower than the fastest is left out at the next size.
LAG_MAX = 2
CHECKSUM_NET = """
[places]
part = { type = "file", input = true }
sum = { type = "string", output = true }

[transitions.check]
take = "part"
run = "cksum {part}"
give.sum = "text"
"""


@dataclass
class Job:
    # Given the input and the output. A job without `-o` prints its result.
    arguments: Callable[[str, str], list[str]]
    shapes: list[str]
    is_of_programs: bool = False


def to_file(*words: str) -> Callable[[str, str], list[str]]:
    return lambda source, target: [words[0], source, "-o", target, *words[1:]]


JOBS = {
    "lines": Job(to_file("sort"), LINES),
    "table": Job(to_file("sort", "-t", "\t", "-k4,4n"), ["table"]),
    "array": Job(to_file("sort", "--format", "u64"), ["u64", "u64 sorted", "u64 reversed", "u64 few keys", "u64 skew"]),
    "floats": Job(to_file("sort", "--format", "f64"), ["f64"]),
    "records": Job(to_file("sort", "--format", "record:100:10"), ["records"]),
    "words": Job(to_file("wordcount"), LINES),
    "streaming": Job(
        lambda source, target: (
            ["mapreduce", "--input", source, "--output", target, "--reducers", "2"]
            + ["--mapper", MAPPER, "--reducer", REDUCER]
        ),
        ["table"],
        True,
    ),
    "sweep": Job(lambda source, _: ["run", "--each-file", source, "--", "cksum", "{}"], ["200 files"], True),
    "pairs": Job(lambda source, _: ["pairs", source, "--", "cksum", "{a}", "{b}"], ["12 files"], True),
    "flow": Job(lambda source, _: ["flow", "run", "net.toml", "--input", f"part={source}"], ["200 files"], True),
    "bag": Job(lambda source, _: ["primes", Path(source).read_text()], ["limit"]),
}
SHAPES = list(dict.fromkeys(shape for job in JOBS.values() for shape in job.shapes))
# An interface, or one with its memory set to a tenth of the input.
TENTH = "-tenth"
MODES = ["embedded", "cluster", "grid", "library", "library-grid"]
INTERFACES = [*MODES, "avx2", "portable", *[mode + TENTH for mode in MODES]]
EXAMPLES = {"words": "word_count", "bag": "primes"}


@dataclass
class Case:
    job: str
    shape: str
    size: int
    source: Path
    on_grid: Grid
    on_small_grid: Grid

    def applies(self, interface: str) -> bool:
        if interface.endswith(TENTH) and (self.size != TENTH_SIZE or self.job == "bag"):
            return False
        if interface.startswith("library"):
            return self.job in EXAMPLES
        if interface in ("avx2", "portable"):
            return self.job in ("lines", "table", "array", "floats", "records")
        return self.job != "bag"

    def time(self, name: str, target: Path) -> Run:
        feed = self.source if self.shape == "pipe" else None
        if name not in INTERFACES:
            return Run(run_peer(self.job, name, self.source, target, feed))
        mode, memory = name.removesuffix(TENTH), self.size // 10 if name.endswith(TENTH) else 0
        arguments = JOBS[self.job].arguments("-" if feed else str(self.source), str(target))
        printed = None if str(target) in arguments else target
        on_grid = (self.on_small_grid if memory else self.on_grid) if mode.endswith("grid") else None
        run = time_command(
            self.command(mode, memory, arguments), on_grid.home if on_grid else target.parent, feed, printed
        )
        if on_grid:
            on_grid.forget_last_job()
        return run

    def command(self, mode: str, memory: int, arguments: list[str]) -> list[str | Path]:
        if mode.startswith("library"):
            example = PROGRAMS / "examples" / EXAMPLES[self.job]
            words: list[str | Path] = [example, *[word for word in arguments[1:] if word != "-o"]]
            return ["env", f"GLEANER_MEMORY={memory}", *words] if memory else words
        if memory:
            arguments.insert(2 if self.job == "flow" else 1, f"--memory={memory}")
        if mode == "cluster":
            nodes = ["--nodes", "2", "--transport", "tcp", *([f"--node-memory={memory // 2}"] if memory else [])]
            return [PROGRAMS / "gleaner-cluster", *nodes, *arguments]
        kernel = ["env", f"GLEANER_KERNEL={mode}"] if mode in ("avx2", "portable") else []
        return [*kernel, PROGRAMS / "gleaner", *arguments]

    def digest(self, target: Path) -> str:
        """Programs print in any order, and name their files as they see them."""
        if JOBS[self.job].is_of_programs:
            script = """grep -ohE '^[[:alnum:]]+ [0-9]+' "$@" | sort | cksum"""
        else:
            script = 'cksum < "$1"'
        parts = sorted(target.glob("part-*")) if target.is_dir() else [target]
        command: list[str | Path] = ["bash", "-o", "pipefail", "-c", script, "bash", *parts]
        return subprocess.check_output(command, env={**os.environ, "LC_ALL": "C"}, text=True)


def write(shape: str, folder: str, size: int) -> Path:
    """In a process of its own, since a child's peak of memory starts at its parent's."""
    command: list[str | Path] = [sys.executable, "-B", HERE / "shapes.py", shape, folder, str(size)]
    return Path(subprocess.check_output(command, text=True).strip())


def race(case: Case, names: list[str], rounds: int) -> dict[str, Run]:
    """Medians. Every output must equal the first peer's. A peer that fails or differs is left out, and named."""
    runs: dict[str, list[Run]] = {name: [] for name in names}
    expected, target = None, case.source.with_name("output")
    for _ in range(rounds):
        for name in list(runs):
            if case.size >= SIZES["10MB"]:
                touch_memory(min(4 * case.size + 10**8, 3 * 10**9))
            try:
                runs[name].append(case.time(name, target))
                digest = case.digest(target)
            except subprocess.CalledProcessError:
                digest = None
            expected = expected or digest
            if digest is None or digest != expected:
                assert name not in INTERFACES, f"{name} gave a wrong output for {case.job} of {case.shape}"
                print(f"# {name} cannot do {case.job} of {case.shape}")
                del runs[name]
            shutil.rmtree(target) if target.is_dir() else target.unlink(missing_ok=True)
    return {name: Run.summary(own) for name, own in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--size", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--interface", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--rounds", type=int, default=3, help="and one from 100 MB on")
    wanted = parser.parse_args()
    ratios: dict[tuple[str, str], dict[str, float]] = {}
    in_running = {(job, shape): list(PEERS[job]) for job in wanted.job for shape in JOBS[job].shapes}
    print("job\tshape\tsize\tpeer\tseconds\tinterface\tseconds\tratio\tMB")
    with (
        tempfile.TemporaryDirectory(dir=DATA.parent) as top,
        grid(Path(top), 2) as on_grid,
        grid(Path(top), 2, memory=TENTH_SIZE // 10) as on_small_grid,
    ):
        os.chdir(top)
        Path("net.toml").write_text(CHECKSUM_NET)
        for size, shape in [(size, shape) for size in wanted.size for shape in wanted.shape]:
            jobs = [job for job in wanted.job if shape in JOBS[job].shapes]
            with tempfile.TemporaryDirectory(dir=top) as folder:
                source = write(shape, folder, SIZES[size]) if jobs else Path()
                os.sync()
                for case in [Case(job, shape, SIZES[size], source, on_grid, on_small_grid) for job in jobs]:
                    peers, own = in_running[case.job, shape], list(filter(case.applies, wanted.interface))
                    if not own:
                        continue
                    runs = race(case, peers + own, 1 if case.size >= SIZES["100MB"] else wanted.rounds)
                    seconds, fastest = min((runs[name].seconds, name) for name in peers if name in runs)
                    if case.size >= SIZES["100MB"]:
                        peers[:] = [name for name in peers if name in runs and runs[name].seconds < LAG_MAX * seconds]
                    for name in own:
                        ratio = seconds / runs[name].seconds
                        ratios.setdefault((name, size), {})[f"{case.job} of {shape}"] = ratio
                        figures = f"{runs[name].seconds:.4f}\t{ratio:.2f}\t{runs[name].peak_bytes / 1e6:.0f}"
                        print(f"{case.job}\t{shape}\t{size}\t{fastest}\t{seconds:.4f}\t{name}\t{figures}", flush=True)
    summarise(ratios)


def summarise(ratios: dict[tuple[str, str], dict[str, float]]) -> None:
    for (interface, size), cases in sorted(ratios.items(), key=lambda item: INTERFACES.index(item[0][0])):
        worst, mean = min(cases, key=cases.__getitem__), statistics.geometric_mean(cases.values())
        print(f"# {interface}, {size}: {mean:.2f}x over {len(cases)} cases; the worst is {worst}, {cases[worst]:.2f}x")
    judged = [
        ratio
        for (interface, size), cases in ratios.items()
        if interface in ("embedded", "library") and size != "1kB"
        for ratio in cases.values()
    ]
    if judged:
        mean, slower = statistics.geometric_mean(judged), sum(it < 1 for it in judged)
        print(f"# embedded, from 10 MB: {mean:.2f}x (target 2.5x), and {slower} slower (target 0)")


if __name__ == "__main__":
    main()
