"""One job on one peer, using every core: `peers.py PEER INPUT OUTPUT` prints the seconds, without Python's imports."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DUCKDB_LINES = (
    "read_csv($source, columns={'line': 'VARCHAR'}, delim=e'\\x01', quote='', escape='', header=false, "
    "auto_detect=false)"
)


@contextmanager
def timed() -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(time.perf_counter() - start)


def numpy_u64(source: str, target: str) -> None:
    """NumPy's AVX-512 or AVX2 quicksort: one thread, all in memory."""
    import numpy as np

    with timed():
        keys = np.fromfile(source, np.uint64)
        keys.sort()
        keys.tofile(target)


def gnu_lines(source: str, target: str) -> None:
    command = ["sort", f"--parallel={len(os.sched_getaffinity(0))}", "-S", "50%", "-o", target, source]
    with timed():
        subprocess.run(command, env={**os.environ, "LC_ALL": "C"}, check=True)


def duckdb_lines(source: str, target: str) -> None:
    import duckdb

    options = "header false, quote '', escape '', delimiter e'\\x01'"
    with timed():
        query = f"copy (from {DUCKDB_LINES} order by line) to $target ({options})"
        duckdb.execute(query, {"source": source, "target": target})


def polars_lines(source: str, target: str) -> None:
    import polars as pl

    with timed():
        pl.scan_lines(source, name="line").sort("line").sink_csv(target, include_header=False, quote_style="never")


PEERS: dict[str, Callable[[str, str], None]] = {
    "NumPy": numpy_u64,
    "GNU sort": gnu_lines,
    "DuckDB": duckdb_lines,
    "Polars": polars_lines,
}

if __name__ == "__main__":
    PEERS[sys.argv[1]](sys.argv[2], sys.argv[3])
