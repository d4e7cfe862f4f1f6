"""One job on one peer, on every core: `peers.py JOB PEER INPUT OUTPUT` prints the seconds, without Python's imports."""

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


def gnu_sort(source: str, target: str, *order: str) -> None:
    command = ["sort", f"--parallel={len(os.sched_getaffinity(0))}", "-S", "50%", *order, "-o", target, source]
    with timed():
        subprocess.run(command, env={**os.environ, "LC_ALL": "C"}, check=True)


def gnu_table(source: str, target: str) -> None:
    gnu_sort(source, target, "-t", "\t", "-k4,4n")


def duckdb_copy(query: str, delimiter: str, source: str, target: str) -> None:
    import duckdb

    options = f"header false, quote '', escape '', delimiter e'{delimiter}'"
    with timed():
        duckdb.execute(f"copy ({query}) to $target ({options})", {"source": source, "target": target})


def duckdb_lines(source: str, target: str) -> None:
    duckdb_copy(f"from {DUCKDB_LINES} order by line", r"\x01", source, target)


def duckdb_table(source: str, target: str) -> None:
    """Whole lines take less time than typed columns. Equal amounts are ordered by id, which is how lines compare."""
    keys = "split_part(line, e'\\t', 4)::decimal(18, 2), line[:9]::integer"
    duckdb_copy(f"from {DUCKDB_LINES} order by {keys}", r"\x01", source, target)


def duckdb_words(source: str, target: str) -> None:
    words = f"select unnest(string_split(replace(line, e'\\t', ' '), ' ')) word from {DUCKDB_LINES}"
    query = f"select word, count(*) from ({words}) where word <> '' group by word order by word"
    duckdb_copy(query, r"\t", source, target)


def polars_lines(source: str, target: str) -> None:
    import polars as pl

    with timed():
        pl.scan_lines(source, name="line").sort("line").sink_csv(target, include_header=False, quote_style="never")


def polars_table(source: str, target: str) -> None:
    import polars as pl

    text = pl.String()
    schema = {
        "id": pl.Int32(),
        "day": text,
        "customer": text,
        "amount": pl.Decimal(18, 2),
        "country": text,
        "note": text,
    }
    with timed():
        rows = pl.scan_csv(source, separator="\t", has_header=False, quote_char=None, schema=schema)
        rows.sort("amount", maintain_order=True).sink_csv(
            target, separator="\t", include_header=False, quote_style="never"
        )


def polars_words(source: str, target: str) -> None:
    import polars as pl

    with timed():
        split = pl.col("word").str.replace_all("\t", " ", literal=True).str.split(" ")
        words = pl.scan_lines(source, name="word").select(split).explode("word").filter(pl.col("word") != "")
        counts = words.group_by("word").len().sort("word")
        counts.sink_csv(target, separator="\t", include_header=False, quote_style="never")


PEERS: dict[str, dict[str, Callable[[str, str], None]]] = {
    "array": {"NumPy": numpy_u64},
    "lines": {"GNU sort": gnu_sort, "DuckDB": duckdb_lines, "Polars": polars_lines},
    "table": {"GNU sort": gnu_table, "DuckDB": duckdb_table, "Polars": polars_table},
    "words": {"DuckDB": duckdb_words, "Polars": polars_words},
}

if __name__ == "__main__":
    PEERS[sys.argv[1]][sys.argv[2]](sys.argv[3], sys.argv[4])
