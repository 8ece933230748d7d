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
from timing import peer_timed, timed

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


TASKS = {
    "lineitem": [
        Task(),
        Task(
            "--sort-by l_shipdate,l_partkey",
            "FROM {} ORDER BY l_shipdate, l_partkey",
            "sort('l_shipdate', 'l_partkey')",
            "ORDER BY l_shipdate, l_partkey",
        ),
        Task("--sort-by l_comment", "FROM {} ORDER BY l_comment"),
        Task(
            "--dedupe l_orderkey,l_shipmode",
            "SELECT DISTINCT ON (l_orderkey, l_shipmode) * FROM {}",
            "unique(['l_orderkey', 'l_shipmode'], keep='first', maintain_order=True)",
            "LIMIT 1 BY l_orderkey, l_shipmode",
        ),
        Task("--unique l_orderkey,l_linenumber", command="validate"),
    ],
    "trips": [Task(), Task("--dedupe-rows", "SELECT DISTINCT * FROM {}")],
    "reviews": [Task(), Task(f'--set "text = {CLEANED}"', f"SELECT * REPLACE ({CLEANED} AS text) FROM {{}}")],
}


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
        if task.query and "duckdb" in options.peers:
            query = f"COPY ({task.query.format(f'read_csv({str(source)!r})')}) TO '{out}' (COMPRESSION snappy)"
            theirs = timed([sys.executable, "-c", DUCKDB, query], options.peer_runs, out)
            is_same = theirs.stdout.startswith(f"({rows},".encode())
            print(f"{source.stem} duckdb: {theirs}, {'as many rows' if is_same else 'OTHER ROWS'}", flush=True)
            agree &= is_same
        if task.call and "polars" in options.peers:
            command = [sys.executable, "-c", POLARS.replace("CALL", task.call), str(source), str(out)]
            print(f"{source.stem} polars: {peer_timed(command, out, options)}", flush=True)
        if task.clause and "chdb" in options.peers:
            query = f"INSERT INTO FUNCTION file({str(out)!r}) FROM file({str(source)!r}, CSVWithNames) SELECT * {task.clause}"
            print(f"{source.stem} chdb: {peer_timed([sys.executable, '-c', CHDB, query], out, options)}", flush=True)
    out.unlink(missing_ok=True)
    return agree
