"""Times `--engine auto` beside each engine, on ever longer starts of a file."""

import argparse
import shlex
import statistics
from pathlib import Path

from timing import timed

ENGINES = ["cpu", "gpu", "auto"]
# Each takes the program, the input and the output.
WAYS = {
    "import": "{0} import {1} -o {2}",
    "validate": "{0} validate {1}",
    "schema": "{0} schema {1}",
    "piped": "cat {1} | {0} import -o {2}",
}


def write_start(source: Path, size: int, out: Path) -> None:
    """Ends after a line with an even number of quotes before it."""
    with source.open("rb") as file, out.open("wb") as start:
        part, quotes = file.read(size) + file.readline(), 0
        while part:
            start.write(part)
            quotes += part.count(b'"')
            part = file.readline() if quotes % 2 else b""


def race(source: Path, options: argparse.Namespace) -> bool:
    """Tells whether auto is never over 20% slower than the better engine."""
    start, out, worst = source.with_name("start.csv"), source.with_name("first.parquet"), 0.0
    for megabytes in options.auto:
        path = source if megabytes * 1e6 >= source.stat().st_size else start
        if path == start:
            write_start(source, int(megabytes * 1e6), start)
        for way in options.ways:
            command = WAYS[way].format(*(shlex.quote(str(word)) for word in (options.program, path, out)))
            # The engines take turns, so that a slow spell falls on them alike.
            rounds = [
                [timed(["sh", "-c", f"{command} --engine {engine}"], 1, out).seconds[0] for engine in ENGINES]
                for _ in range(options.runs)
            ]
            cpu, gpu, auto = map(statistics.median, zip(*rounds, strict=True))
            worst = max(worst, auto / min(cpu, gpu))
            print(
                f"{source.stem} {megabytes:g} MB, {way}: cpu {cpu:.3f} s, gpu {gpu:.3f} s, auto {auto:.3f} s ({auto / min(cpu, gpu):.2f})",
                flush=True,
            )
    start.unlink(missing_ok=True)
    out.unlink(missing_ok=True)
    return worst <= 1.2
