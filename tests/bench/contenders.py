"""The ways to run one job that the benchmark times."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parents[1] / "target")) / "release"


@dataclass
class Run:
    seconds: float
    peak_bytes: int = 0


# Given an input and an output.
Contender = Callable[[Path, Path], Run]


def time_command(command: list[str | Path], home: Path | None = None) -> Run:
    """From before the process starts until it has ended."""
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment(home), stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed: {messages}")
    return Run(time.perf_counter() - start, usage.ru_maxrss * 1024)


def peer(name: str) -> Contender:
    command = [sys.executable, "-B", str(HERE / "peers.py"), name]
    return lambda source, target: Run(float(subprocess.check_output([*command, source, target])))


def sort_unstable(source: Path, target: Path) -> Run:
    return time_command([PROGRAMS / "examples/sort_unstable", source, target])


def embedded(*options: str) -> Contender:
    return lambda source, target: time_command(
        [PROGRAMS / "gleaner", "sort", source, "-o", target, "--local", *options]
    )


@contextmanager
def grid(folder: Path, clients: int, *options: str) -> Iterator[Contender]:
    """A coordinator with no cores of its own, and clients with one each. Upload and download are timed."""
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))

        def start(command: list[str | Path], home: Path, ready: str) -> None:
            log = Path(f"{home}.log")
            process = subprocess.Popen(command, env=environment(home), stderr=stack.enter_context(log.open("w")))
            stack.callback(process.wait)
            stack.callback(process.terminate)
            while ready not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.01)

        def gleaner(*arguments: str | Path) -> str:
            command = [PROGRAMS / "gleaner", *arguments]
            return subprocess.check_output(command, env=environment(root), stderr=subprocess.DEVNULL, text=True).strip()

        data = root / "data"
        options_to_serve = ["--listen", "127.0.0.1:0", "--local-cores", "0"]
        start([PROGRAMS / "gleaner", "serve", "--data", data, *options_to_serve], root / "coordinator", "listening")
        for number in range(clients):
            run = ["run", "--headless", "--always", "--cores", "1", "--join", gleaner("invite", "--data", data)]
            start([PROGRAMS / "gleaner-client", *run], root / f"client{number}", "connected")
        gleaner("login", gleaner("invite", "--data", data, "--role", "submitter"))

        def sort(source: Path, target: Path) -> Run:
            run = time_command([PROGRAMS / "gleaner", "sort", source, "-o", target, *options], root)
            gleaner("job", "forget", gleaner("jobs").splitlines()[-1].split()[0])
            return run

        yield sort


def environment(home: Path | None) -> dict[str, str]:
    return {**os.environ, "GLEANER_HOME": str(home)} if home else dict(os.environ)
