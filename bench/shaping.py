"""Times filtering, clustering and profiling beside a plain import, and beside DuckDB doing the same."""

import argparse
import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from pyarrow import compute, parquet
from timing import timed

PAGE_ROWS = 8192
DUCKDB = "import duckdb, sys; duckdb.sql('SET enable_progress_bar = false'); print(duckdb.execute(sys.argv[1]).fetchall()[0][-2:])"
HAVERSINE = (
    "12742 * asin(sqrt(pow(sin(radians(dropoff_lat - pickup_lat) / 2), 2) + cos(radians(pickup_lat))"
    " * cos(radians(dropoff_lat)) * pow(sin(radians(dropoff_lon - pickup_lon) / 2), 2)))"
)


@dataclass
class Task:
    """The filters keep most rows, so that dropping rows does not hide their cost."""

    derive: str
    where: str
    cluster_by: str


TASKS = {
    "lineitem": Task(
        "l_extendedprice * (1 - l_discount) * (1 + l_tax)",
        "l_shipdate <= DATE '1998-09-02' AND l_shipmode <> 'FOB'",
        "l_shipmode,l_shipdate",
    ),
    "trips": Task(HAVERSINE, "miles > 0.5 AND payment IN ('card', 'cash')", "total"),
    "reviews": Task("length(text)", "useful >= 0 AND text NOT LIKE '%refund%'", "user"),
}


def share_of_pages(path: Path, column: str, value: object) -> float:
    """Those whose bounds hold the value, which a reader that looks for it cannot skip."""
    file, holds = parquet.ParquetFile(path), []
    for group in range(file.num_row_groups):
        values = file.read_row_group(group, [column]).column(0)
        bounds = (compute.min_max(values.slice(start, PAGE_ROWS)).as_py() for start in range(0, len(values), PAGE_ROWS))
        holds += [bool(page["min"] <= value <= page["max"]) for page in bounds]
    return sum(holds) / len(holds)


def race(source: Path, options: argparse.Namespace) -> bool:
    """Tells whether csvgpu and DuckDB end with the same numbers of rows."""
    task, out, agree = TASKS[source.stem], source.with_name("first.parquet"), True
    flags = shlex.split((options.flags or [""])[0])
    plain = [options.program, "import", str(source), "-o", str(out), *flags]
    table, copy = f"read_csv('{source}')", f"TO '{out}' (COMPRESSION snappy)"
    order = ", ".join(f'"{name}"' for name in task.cluster_by.split(","))
    races = {
        "plain": (plain, None),
        "--where with --derive": (
            [*plain, f"--derive=derived = {task.derive}", f"--where={task.where}"],
            f"COPY (SELECT *, {task.derive} AS derived FROM {table} WHERE {task.where}) {copy}",
        ),
        "--cluster-by": ([*plain, f"--cluster-by={task.cluster_by}"], f"COPY (FROM {table} ORDER BY {order}) {copy}"),
        "stats": ([options.program, "stats", str(source), "--format=json", *flags], f"SUMMARIZE FROM {table}"),
    }
    sought = None
    for name, (command, query) in races.items():
        ours = timed(command, options.runs, out)
        rows = parquet.read_metadata(out).num_rows if out.exists() else json.loads(ours.stdout)["rows"]
        line = f"{source.stem} {name}: {ours}, {rows} rows" + (
            f", {out.stat().st_size / 1e6:.0f} MB" if out.exists() else ""
        )
        if name in ("plain", "--cluster-by"):
            key = task.cluster_by.split(",")[-1]
            sought = sought or parquet.ParquetFile(out).read_row_group(0, [key]).column(0)[0].as_py()
            line += f", {key} = {sought} needs {share_of_pages(out, key, sought):.1%} of pages"
        if query and "duckdb" in options.peers:
            theirs = timed([sys.executable, "-c", DUCKDB, query], options.peer_runs, out)
            is_same = theirs.stdout.startswith(f"({rows},".encode())
            line += f"; duckdb {theirs}, {'as many rows' if is_same else 'OTHER ROWS'}"
            agree &= is_same
        print(line, flush=True)
    out.unlink(missing_ok=True)
    return agree
