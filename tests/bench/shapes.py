"""Seeded inputs of many shapes: `shapes.py SHAPE FOLDER BYTES` writes one there, and prints its path."""

import subprocess
import sys
from collections.abc import Callable
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
from contenders import DATA
from numpy.random import Generator
from numpy.typing import NDArray

BATCH = 100_000
SMALL_FILES = 100_000

Shape = Callable[[Path, int], Path]
# Given how many lines have gone before.
Lines = Callable[[Generator, int], pl.Series]


@cache
def real_lines() -> pl.Series:
    """Without byte-order marks, which some contenders drop at the start of a file."""
    return pl.scan_lines(DATA / "text.txt").head(300_000).collect().to_series().str.replace_all("\ufeff", "")


def phrases(rng: Generator, _before: int = 0) -> pl.Series:
    return real_lines().gather(rng.integers(0, len(real_lines()), BATCH))


def digits(numbers: NDArray[np.int64], width: int = 12) -> pl.Series:
    return pl.Series(numbers).cast(pl.String).str.zfill(width)


def tagged(rng: Generator, _before: int = 0) -> pl.Series:
    return phrases(rng) + " " + digits(rng.integers(0, 10**9, BATCH), 1)


def skewed(rng: Generator, _before: int) -> pl.Series:
    ranks = rng.zipf(1.2, BATCH) % 10**12
    return real_lines().gather(ranks % len(real_lines())) + " " + digits(ranks, 1)


def prefixed(rng: Generator, _before: int) -> pl.Series:
    site = "https://intranet.example/" + "archive/finance/quarterly-reports/" * 5
    return site + digits(rng.integers(0, 4, BATCH), 40) + "/" + digits(rng.integers(0, 10**12, BATCH))


def long_lines(rng: Generator, _before: int) -> pl.Series:
    """Of about 100 kB."""
    return tagged(rng).reshape((-1, 2000)).arr.join(" ")


def other_alphabets(rng: Generator, _before: int) -> pl.Series:
    latin = [chr(code) for code in range(ord("a"), ord("z") + 1)]
    starts = [ord("а"), ord("α"), ord("一"), ord("क")]
    quarters = [tagged(rng).head(BATCH // 4) for _ in starts]
    spelled = [
        lines.str.replace_many(latin, [chr(start + place) for place in range(26)])
        for lines, start in zip(quarters, starts, strict=True)
    ]
    return pl.concat(spelled).shuffle(seed=1)


def of_lines(make: Lines) -> Shape:
    def write(folder: Path, size: int) -> Path:
        rng, path = np.random.default_rng(1), folder / "input"
        with path.open("wb") as out:
            for before in count(0, BATCH):
                text = make(rng, before).str.join("\n").item().encode() + b"\n"
                room = size - out.tell()
                if len(text) >= room:
                    out.write(text[: text.rfind(b"\n", 0, room) + 1] or text[: room - 1] + b"\n")
                    break
                out.write(text)
        return path

    return write


def of_array(make: Callable[[Generator, int], NDArray[np.generic]], record_bytes: int = 8) -> Shape:
    def write(folder: Path, size: int) -> Path:
        make(np.random.default_rng(1), size // record_bytes).tofile(folder / "input")
        return folder / "input"

    return write


def table(folder: Path, size: int) -> Path:
    with (DATA / "table.tsv").open("rb") as rows:
        text = rows.read(size)
    (folder / "input").write_bytes(text[: text.rfind(b"\n") + 1])
    return folder / "input"


def text(folder: Path, size: int) -> Path:
    """Several shapes start from it, so it is kept beside their folders."""
    kept = folder.with_name(f"text-{size}")
    if not kept.exists():
        of_lines(tagged)(folder, size).rename(kept)
    (folder / "input").hardlink_to(kept)
    return folder / "input"


def compressed(suffix: str, *command: str) -> Shape:
    def write(folder: Path, size: int) -> Path:
        with (folder / f"input{suffix}").open("wb") as out:
            subprocess.run([*command, "-c", text(folder, size)], stdout=out, check=True)
        return folder / f"input{suffix}"

    return write


def in_files(count_of: Callable[[int], int]) -> Shape:
    def write(folder: Path, size: int) -> Path:
        source, parts = text(folder, size), folder / "parts"
        parts.mkdir()
        subprocess.run(["split", "-d", "-a6", f"-nl/{count_of(size)}", source, f"{parts}/"], check=True)
        source.unlink()
        return parts

    return write


def random_words(rng: Generator, length: int) -> NDArray[np.uint64]:
    return rng.integers(0, 2**64, length, dtype=np.uint64)


def limit(folder: Path, size: int) -> Path:
    (folder / "input").write_text(str(size))
    return folder / "input"


SHAPES: dict[str, Shape] = {
    "text": text,
    "sorted": of_lines(lambda rng, before: digits(7 * np.arange(before, before + BATCH)) + " " + phrases(rng)),
    "reversed": of_lines(
        lambda rng, before: digits(10**11 - 7 * np.arange(before, before + BATCH)) + " " + phrases(rng)
    ),
    "few keys": of_lines(lambda rng, _: real_lines().gather(rng.integers(0, 16, BATCH))),
    "skew": of_lines(skewed),
    "long prefixes": of_lines(prefixed),
    "short lines": of_lines(lambda rng, _: digits(rng.integers(0, 1000, BATCH), 1)),
    "long lines": of_lines(long_lines),
    "other alphabets": of_lines(other_alphabets),
    "gzip": compressed(".gz", "gzip", "-1"),
    "zstd": compressed(".zst", "zstd"),
    "pipe": text,
    "small files": in_files(lambda size: min(SMALL_FILES, size // 100)),
    "200 files": in_files(lambda size: min(200, size // 100)),
    "12 files": in_files(lambda _: 12),
    "table": table,
    "limit": limit,
    "u64": of_array(random_words),
    "u64 sorted": of_array(lambda rng, length: np.sort(random_words(rng, length))),
    "u64 reversed": of_array(lambda rng, length: np.sort(random_words(rng, length))[::-1].copy()),
    "u64 few keys": of_array(lambda rng, length: rng.choice(random_words(rng, 16), length)),
    "u64 skew": of_array(lambda rng, length: rng.zipf(1.2, length)),
    "f64": of_array(lambda rng, length: rng.normal(size=length)),
    "records": of_array(lambda rng, length: rng.integers(0, 256, 100 * length, dtype=np.uint8), 100),
}

if __name__ == "__main__":
    print(SHAPES[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3])))
