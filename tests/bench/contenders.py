"""The ways to run one job that the benchmark times."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from peers import piped, run_peer

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("PEERS", "")) / "data"
PROGRAMS = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parents[1] / "target")) / "release"


@dataclass
class Run:
    seconds: float
    peak_bytes: int = 0

    @staticmethod
    def summary(runs: "list[Run]") -> "Run":
        """The median time, and the highest peak."""
        return Run(statistics.median(run.seconds for run in runs), max(run.peak_bytes for run in runs))


# Given an input and an output.
Contender = Callable[[Path, Path], Run]


def touch_memory(size: int) -> None:
    """A virtual machine may give free memory back to its host, and whoever next touches it pays seconds a gigabyte."""
    script = f"import mmap; m = mmap.mmap(-1, {size}, mmap.MAP_PRIVATE); m.madvise(mmap.MADV_HUGEPAGE); m[::4096] = m[::4096]"
    subprocess.run([sys.executable, "-S", "-c", script], check=True)


def time_command(
    command: list[str | Path], home: Path | None = None, feed: Path | None = None, printed: Path | None = None
) -> Run:
    """From before the process starts until it has ended. `feed` comes through a pipe."""
    with piped(feed) as stdin, open(printed or os.devnull, "wb") as stdout:
        start = time.perf_counter()
        with subprocess.Popen(
            command, env=environment(home), stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, text=True
        ) as process:
            assert process.stderr
            messages = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{command} failed: {messages}")
    return Run(seconds, usage.ru_maxrss * 1024)


def peer(job: str, name: str) -> Contender:
    return lambda source, target: Run(run_peer(job, name, source, target))


def on_nodes(*job: str) -> Contender:
    command: list[str | Path] = [PROGRAMS / "gleaner-cluster", "--nodes", "2", "--transport", "tcp", *job]
    return lambda source, target: time_command([*command, source, "-o", target], target.parent)


def sort_unstable(source: Path, target: Path) -> Run:
    return time_command([PROGRAMS / "examples/sort_unstable", source, target])


def embedded(*options: str, command: str = "sort") -> Contender:
    return lambda source, target: time_command(
        [PROGRAMS / "gleaner", command, source, "-o", target, "--local", *options]
    )


@dataclass
class Grid:
    home: Path
    stack: ExitStack
    coordinator_pid: int = 0
    client_pids: list[int] = field(default_factory=list)
    address: str = "127.0.0.2:0"
    local_cores: int = 0

    def start(self, command: list[str | Path], name: str, ready: str) -> int:
        """Returns the process's id once it has said `ready`. It ends with the grid."""
        log = self.home / f"{name}.log"
        stderr = self.stack.enter_context(log.open("w"))
        process = subprocess.Popen(command, env=environment(self.home / name), stderr=stderr)
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)
        while ready not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.01)
        return process.pid

    def serve(self) -> None:
        """Starts a coordinator, at the address of the last."""
        options = ["--listen", self.address, "--local-cores", str(self.local_cores)]
        command: list[str | Path] = [PROGRAMS / "gleaner", "serve", "--data", self.home / "data", *options]
        self.coordinator_pid = self.start(command, "serve", "listening on")
        self.address = (self.home / "serve.log").read_text().split("listening on")[1].split()[0]

    def invite(self, *options: str) -> str:
        return self.gleaner("invite", "--data", self.home / "data", *options)

    def gleaner(self, *arguments: str | Path) -> str:
        command = [PROGRAMS / "gleaner", *arguments]
        return subprocess.check_output(
            command, env=environment(self.home), stderr=subprocess.DEVNULL, text=True
        ).strip()

    def time(self, *arguments: str | Path) -> Run:
        """Upload and download are timed. The job is then forgotten."""
        run = time_command([PROGRAMS / "gleaner", *arguments], self.home)
        self.forget_last_job()
        return run

    def forget_last_job(self) -> None:
        self.gleaner("job", "forget", self.gleaner("jobs").splitlines()[-1].split()[0])

    def contender(self, *options: str, command: str = "sort") -> Contender:
        return lambda source, target: self.time(command, source, "-o", target, *options)

    def coordinator_peak_bytes(self) -> int:
        return int(Path(f"/proc/{self.coordinator_pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


@contextmanager
def grid(folder: Path, clients: int, cores: int = 1, is_desktop: bool = False, memory: int = 0) -> Iterator[Grid]:
    """A coordinator with no cores of its own, and its clients. A desktop's has a tray and minds its owner."""
    with ExitStack() as stack:
        started = Grid(Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder))), stack)
        started.serve()
        for number in range(clients):
            run = ["run", "--cores", str(cores), "--join", started.invite()]
            run += [] if is_desktop else ["--headless", "--always"]
            run += [f"--memory={memory // clients}"] if memory else []
            command: list[str | Path] = [PROGRAMS / "gleaner-client", *run]
            started.client_pids.append(started.start(command, f"client{number}", "connected"))
        started.gleaner("login", started.invite("--role", "admin"))
        yield started


def environment(home: Path | None) -> dict[str, str]:
    return {**os.environ, "GLEANER_HOME": str(home)} if home else dict(os.environ)
