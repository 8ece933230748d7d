"""Times sorting, deduplicating, unique keys and string functions, beside the peers doing the same."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from memory import peak_memory
from peers import CHDB, POLARS_READING
from pyarrow import parquet
from shaping import DUCKDB
from timing import Timing, peer_timed, timed

CLEANED = "replace(trim(lower(text)), 'the ', '')"
POLARS = f"""
import sys, polars
rows = polars.scan_csv(sys.argv[1], **{POLARS_READING})
rows.CALL.sink_parquet(sys.argv[2], compression="snappy")
"""


class Task(NamedTuple):
    flags: str = ""
    # DuckDB's query, with {} for the table.
    query: str | None = None
    # Polars' method call.
    call: str | None = None
    # What follows the table in ClickHouse's query.
    clause: str | None = None
    command: str = "import"


SORT = Task(
    "--sort-by l_shipdate,l_partkey",
    "FROM {} ORDER BY l_shipdate, l_partkey",
    "sort('l_shipdate', 'l_partkey')",
    "ORDER BY l_shipdate, l_partkey",
)
DEDUPE = Task(
    "--dedupe l_orderkey,l_shipmode",
    "SELECT DISTINCT ON (l_orderkey, l_shipmode) * FROM {}",
    "unique(['l_orderkey', 'l_shipmode'], keep='first', maintain_order=True)",
    "LIMIT 1 BY l_orderkey, l_shipmode",
)
TASKS = {
    "lineitem": [
        Task(),
        SORT,
        Task("--sort-by l_comment", "FROM {} ORDER BY l_comment"),
        DEDUPE,
        Task("--unique l_orderkey,l_linenumber", command="validate"),
    ],
    "trips": [Task(), Task("--dedupe-rows", "SELECT DISTINCT * FROM {}")],
    "reviews": [Task(), Task(f'--set "text = {CLEANED}"', f"SELECT * REPLACE ({CLEANED} AS text) FROM {{}}")],
}


def peer_commands(task: Task, source: Path, out: Path) -> dict[str, list[str]]:
    """Of the peers for which the task has been written."""
    scripts = {}
    if task.query:
        query = task.query.format(f"read_csv({str(source)!r})")
        scripts["duckdb"] = [DUCKDB, f"COPY ({query}) TO '{out}' (COMPRESSION snappy)"]
    if task.call:
        scripts["polars"] = [POLARS.replace("CALL", task.call), str(source), str(out)]
    if task.clause:
        query = f"SELECT * FROM file({str(source)!r}, CSVWithNames) {task.clause}"
        scripts["chdb"] = [CHDB, f"INSERT INTO FUNCTION file({str(out)!r}) {query}"]
    return {peer: [sys.executable, "-c", *script] for peer, script in scripts.items()}


def race(source: Path, options: argparse.Namespace) -> bool:
    """Tells whether csvgpu and DuckDB end with the same numbers of rows."""
    out, agree = source.with_name("first.parquet"), True
    for task in TASKS[source.stem]:
        rows = None
        for flags in options.flags or [""]:
            command = [options.program, task.command, str(source), *shlex.split(f"{task.flags} {flags}")]
            command += ["-o", str(out)] if task.command == "import" else []
            line = f"{source.stem} {task.command} {task.flags} {flags}: {timed(command, options.runs, out)}"
            rows = parquet.read_metadata(out).num_rows if out.exists() else None
            print(line + (f", {peak_memory(command)}" if options.memory else ""), flush=True)
        for peer, command in peer_commands(task, source, out).items():
            if peer in options.peers:
                theirs = peer_timed(command, out, options)
                differs = (
                    peer == "duckdb"
                    and isinstance(theirs, Timing)
                    and not theirs.stdout.startswith(f"({rows},".encode())
                )
                print(f"{source.stem} {peer}: {theirs}{', OTHER ROWS' * differs}", flush=True)
                agree &= not differs
    out.unlink(missing_ok=True)
    return agree
