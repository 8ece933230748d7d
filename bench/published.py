"""Times the jobs of the manual's table beside every peer, and prints that table."""

import argparse
import importlib
import shlex
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import deliveries
import lake
import ordering
from timing import peer_timed, timed

PEERS = {"duckdb": "DuckDB", "polars": "Polars", "chdb": "ClickHouse", "datafusion": "DataFusion"}
# Each row's words, by the name of its job.
DELIVERIES = {
    "plain": "lineitem",
    "trips": "trips",
    "reviews": "reviews",
    "gzip": "from one gzip",
    "many_gz": "from 1,000 gzips",
    "many": "from 10,000 files",
    "zstd": "from one zstd frame",
    "pipe": "from a pipe",
    "gzip_pipe": "from a gzip in a pipe",
    "zstd_out": "written as zstd",
    "csv_out": "written as CSV",
    "jsonl_out": "written as JSON lines",
}
ORDERINGS = {"sort": ("sorted by two columns", ordering.SORT), "dedupe": ("deduplicated", ordering.DEDUPE)}
PARTITIONS = {"years": ("into 49 partitions", lake.BY_YEAR), "days": ("into 2,526 partitions", lake.BY_DAY)}
JOBS = [*DELIVERIES, *ORDERINGS, *PARTITIONS]


class Row(NamedTuple):
    words: str
    out: Path
    ours: list[str]
    theirs: dict[str, list[str]]


def rows(names: list[str], options: argparse.Namespace) -> Iterator[Row]:
    jobs = {name: deliveries.JOBS[name] for name in DELIVERIES if name in names}
    made = deliveries.make([deliveries.JOBS["plain"], *jobs.values()], options)
    lineitem = made["lineitem"]
    for name, job in jobs.items():
        source, out = made[job.source], lineitem.with_name(f"first.{job.extension}")
        ours = deliveries.command(options.program, job, source, out)
        yield Row(DELIVERIES[name], out, ours, deliveries.peer_commands(job, source, out))
    for words, task in (ORDERINGS[name] for name in ORDERINGS if name in names):
        out = lineitem.with_name("first.parquet")
        ours = [options.program, "import", str(lineitem), "-o", str(out), *shlex.split(task.flags)]
        yield Row(words, out, ours, ordering.peer_commands(task, lineitem, out))
    for words, split in (PARTITIONS[name] for name in PARTITIONS if name in names):
        out = lineitem.with_name("partitioned")
        ours = lake.command(options.program, split, lineitem, out)
        yield Row(words, out, ours, lake.peer_commands(split, lineitem, out))


def cells(row: Row, options: argparse.Namespace) -> Iterator[str]:
    yield row.words
    yield f"**{statistics.median(timed(row.ours, options.runs, row.out).seconds):.2f} s**"
    for peer in PEERS:
        if peer not in row.theirs:
            yield ""
        elif isinstance(timing := peer_timed(row.theirs[peer], row.out, options), str):
            yield "fails" if timing.startswith("failed") else f"over {options.peer_limit:g} s"
        else:
            yield f"{statistics.median(timing.seconds):.2f} s"
    shutil.rmtree(row.out, ignore_errors=True)
    row.out.unlink(missing_ok=True)


def race(options: argparse.Namespace) -> None:
    # The table must not lack a peer, and that had better show before the files are made.
    for peer in PEERS:
        importlib.import_module(peer)
    print(f"| Job | csvgpu | {' | '.join(PEERS.values())} |\n{'|---' * (2 + len(PEERS))}|")
    for row in rows(options.published or JOBS, options):
        print(f"| {' | '.join(cells(row, options))} |", flush=True)
