"""peers.py NAME IN OUT: another tool's CSV to Snappy Parquet, with types inferred, in its fastest ordinary form."""

import sys
from pathlib import Path

MODULES = {
    "duckdb": "duckdb",
    "polars": "polars",
    "datafusion": "datafusion",
    "pyarrow": "pyarrow",
    "cudf": "pylibcudf",
}
# These write rows in the order in which their threads finish them.
UNORDERED = {"datafusion"}


def has_line_ends(source: str) -> bool:
    """Whether a benchmark file has line ends inside fields, which some peers must be told."""
    return Path(source).stem in ("reviews", "long_fields")


def duckdb(source: str, out: str) -> None:
    import duckdb

    duckdb.sql("SET enable_progress_bar = false")
    duckdb.read_csv(source).write_parquet(out, compression="snappy")


def polars(source: str, out: str) -> None:
    import polars

    polars.scan_csv(source, try_parse_dates=True, infer_schema_length=10000).sink_parquet(out, compression="snappy")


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
    peers = {"duckdb": duckdb, "polars": polars, "datafusion": datafusion, "pyarrow": pyarrow, "cudf": cudf}
    peers[sys.argv[1]](*sys.argv[2:])
