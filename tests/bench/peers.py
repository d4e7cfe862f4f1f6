"""One job on one peer, on every core: `peers.py JOB PEER INPUT OUTPUT` prints the seconds, without Python's imports."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import combinations, pairwise
from pathlib import Path
from typing import IO

CORES = len(os.sched_getaffinity(0))
GNU_SORT = f"LC_ALL=C sort --parallel={CORES} -S 50%"
DECOMPRESSORS = {".gz": "gzip", ".zst": "zstd"}
# How many sales each customer has.
MAPPER = "cut -f3,4"
REDUCER = """awk '$1 != key { if (n) print key, n; key = $1; n = 0 } { n++ } END { if (n) print key, n }'"""
DUCKDB_LINES = (
    "read_csv($source, columns={'line': 'VARCHAR'}, delim=e'\\x01', quote='', escape='', header=false, "
    "auto_detect=false)"
)


@contextmanager
def timed() -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(time.perf_counter() - start)


@contextmanager
def piped(path: Path | None) -> Iterator[IO[bytes] | None]:
    if path is None:
        yield None
        return
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        yield cat.stdout


def run_peer(job: str, name: str, source: Path, target: Path, feed: Path | None = None) -> float:
    command: list[str | Path] = [sys.executable, "-B", __file__, job, name, "/dev/stdin" if feed else source, target]
    with piped(feed) as stdin:
        return float(subprocess.check_output(command, stdin=stdin, stderr=subprocess.DEVNULL))


def shell(script: str, *arguments: str) -> None:
    with timed():
        subprocess.run(["bash", "-o", "pipefail", "-c", script, "bash", *arguments], check=True)


def files_in(source: str) -> str:
    return f"{source}/*" if os.path.isdir(source) else source


def numpy_sort(kind: str, source: str, target: str) -> None:
    """NumPy's AVX-512 or AVX2 quicksort: one thread, all in memory."""
    import numpy as np

    with timed():
        keys = np.fromfile(source, kind)
        keys.sort()
        keys.tofile(target)


def gnu_sort(source: str, target: str, *order: str) -> None:
    if os.path.isdir(source):
        return shell(f'find "$1" -type f -print0 | {GNU_SORT} --files0-from=- -o "$2"', source, target)
    if decompressor := DECOMPRESSORS.get(Path(source).suffix):
        return shell(f'{decompressor} -dc "$1" | {GNU_SORT} -o "$2"', source, target)
    with timed():
        subprocess.run(
            [*GNU_SORT.split()[1:], *order, "-o", target, source], env={**os.environ, "LC_ALL": "C"}, check=True
        )


def gnu_table(source: str, target: str) -> None:
    gnu_sort(source, target, "-t", "\t", "-k4,4n")


def duckdb_copy(query: str, delimiter: str, source: str, target: str) -> None:
    import duckdb

    options = f"header false, quote '', escape '', delimiter e'{delimiter}'"
    with timed():
        duckdb.execute(f"copy ({query}) to $target ({options})", {"source": files_in(source), "target": target})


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
        pl.scan_lines(files_in(source), name="line").sort("line").sink_csv(
            target, include_header=False, quote_style="never"
        )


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
        words = pl.scan_lines(files_in(source), name="word").select(split).explode("word").filter(pl.col("word") != "")
        counts = words.group_by("word").len().sort("word")
        counts.sink_csv(target, separator="\t", include_header=False, quote_style="never")


def pipeline(source: str, target: str) -> None:
    shell(f'{MAPPER} "$1" | {GNU_SORT} | {REDUCER} > "$2"', source, target)


def xargs(files_each: int, source: str, target: str) -> None:
    groups = combinations(sorted(map(str, Path(source).iterdir())), files_each)
    names = "\0".join(name for group in groups for name in group).encode()
    with open(target, "wb") as out, timed():
        subprocess.run(["xargs", "-0", f"-P{CORES}", f"-n{files_each}", "cksum"], input=names, stdout=out, check=True)


def count_primes(start: int, end: int) -> int:
    import numpy as np

    is_prime = np.ones(end - start, bool)
    for factor in range(2, math.isqrt(end) + 1):
        is_prime[max(factor * factor - start, -start % factor) :: factor] = False
    return int(np.count_nonzero(is_prime))


def pool_primes(source: str, target: str) -> None:
    """The sieve of the example `primes`, over the same ranges."""
    from multiprocessing.pool import Pool

    count_primes(2, 3)
    end = int(Path(source).read_text())
    with timed(), Pool(CORES) as pool:
        counts = pool.starmap(count_primes, pairwise([*range(2, end, math.ceil(end / 100)), end]), 1)
        Path(target).write_text(f"{sum(counts)}\n")


PEERS: dict[str, dict[str, Callable[[str, str], None]]] = {
    "array": {"NumPy": partial(numpy_sort, "u8")},
    "floats": {"NumPy": partial(numpy_sort, "f8")},
    "records": {"NumPy": partial(numpy_sort, "S100")},
    "lines": {"GNU sort": gnu_sort, "DuckDB": duckdb_lines, "Polars": polars_lines},
    "table": {"GNU sort": gnu_table, "DuckDB": duckdb_table, "Polars": polars_table},
    "words": {"DuckDB": duckdb_words, "Polars": polars_words},
    "streaming": {"a pipeline": pipeline},
    "sweep": {"xargs": partial(xargs, 1)},
    "flow": {"xargs": partial(xargs, 1)},
    "pairs": {"xargs": partial(xargs, 2)},
    "bag": {"multiprocessing": pool_primes},
}

if __name__ == "__main__":
    PEERS[sys.argv[1]][sys.argv[2]](sys.argv[3], sys.argv[4])
