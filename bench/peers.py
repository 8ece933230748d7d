"""peers.py NAME IN OUT [COMPRESSION]: another tool's CSV to Parquet, with types inferred, in its fastest ordinary form.

DuckDB, Polars and ClickHouse (chdb) also take a glob as IN, a .csv or .jsonl file as OUT, and a compression other than
Snappy. They take /dev/stdin, and the last two take /dev/stdin.gz for a gzip there.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

MODULES = {
    "duckdb": "duckdb",
    "polars": "polars",
    "chdb": "chdb",
    "datafusion": "datafusion",
    "pyarrow": "pyarrow",
    "cudf": "pylibcudf",
}
# These write rows in the order in which their threads finish them.
UNORDERED = {"chdb", "datafusion"}
# How Polars reads, in every job.
POLARS_READING: dict[str, Any] = {"try_parse_dates": True, "infer_schema_length": 10000}
# Runs the query that is its argument in ClickHouse.
CHDB = """
import sys, chdb
chdb.query(sys.argv[1] + " SETTINGS output_format_parquet_compression_method = 'snappy'")
"""


def has_line_ends(source: str) -> bool:
    """Whether a benchmark file has line ends inside fields, which some peers must be told."""
    return Path(source).stem in ("reviews", "long_fields")


def command(name: str, *words: str | Path) -> list[str]:
    return [sys.executable, __file__, name, *map(str, words)]


def duckdb(source: str, out: str, compression: str = "snappy") -> None:
    import duckdb

    options = {".csv": "FORMAT csv", ".jsonl": "FORMAT json", ".parquet": f"COMPRESSION {compression}"}
    duckdb.sql("SET enable_progress_bar = false")
    duckdb.execute(
        f"COPY (FROM read_csv($source)) TO $out ({options[Path(out).suffix]})", {"source": source, "out": out}
    )


def polars(source: str, out: str, compression: Literal["snappy", "zstd"] = "snappy") -> None:
    import polars

    text = sys.stdin.buffer.read() if source.startswith("/dev/stdin") else source
    rows = polars.scan_csv(text, **POLARS_READING)
    if out.endswith(".csv"):
        rows.sink_csv(out)
    elif out.endswith(".jsonl"):
        rows.sink_ndjson(out)
    else:
        rows.sink_parquet(out, compression=compression)


def chdb(source: str, out: str, compression: str = "snappy") -> None:
    import chdb

    form = {".csv": "CSVWithNames", ".jsonl": "JSONEachRow", ".parquet": "Parquet"}[Path(out).suffix]
    pipes = {"/dev/stdin": "'-', CSVWithNames", "/dev/stdin.gz": "'-', CSVWithNames, 'auto', 'gzip'"}
    table = pipes.get(source, f"{source!r}, CSVWithNames")
    chdb.query(
        f"INSERT INTO FUNCTION file({out!r}, {form}) SELECT * FROM file({table}) "
        f"SETTINGS output_format_parquet_compression_method = {compression!r}"
    )


def datafusion(source: str, out: str) -> None:
    import datafusion

    options = datafusion.CsvReadOptions(newlines_in_values=has_line_ends(source))
    datafusion.SessionContext().read_csv(source, options=options).write_parquet(out, compression="snappy")


def pyarrow(source: str, out: str) -> None:
    from pyarrow import csv, parquet

    options = csv.ParseOptions(newlines_in_values=has_line_ends(source))
    parquet.write_table(csv.read_csv(source, parse_options=options), out)


def cudf(source: str, out: str) -> None:
    """It infers no dates, so it is told of them."""
    import rmm
    from pylibcudf import io

    rmm.mr.set_current_device_resource(rmm.mr.CudaAsyncMemoryResource())
    with open(source) as file:
        names = file.readline().strip().split(",")
    reading = io.csv.CsvReaderOptions.builder(io.SourceInfo([source])).build()
    reading.set_parse_dates([name for name in names if name.endswith(("date", "pickup", "dropoff", "posted"))])
    writing = io.parquet.ParquetWriterOptions.builder(io.SinkInfo([out]), io.csv.read_csv(reading).tbl)
    io.parquet.write_parquet(writing.compression(io.types.CompressionType.SNAPPY).build())


if __name__ == "__main__":
    functions: list[Callable[..., None]] = [duckdb, polars, chdb, datafusion, pyarrow, cudf]
    peers = {function.__name__: function for function in functions}
    peers[sys.argv[1]](*sys.argv[2:])
