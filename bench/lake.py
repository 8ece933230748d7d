"""Times partitioning beside the peers, and conversions from and to an S3 server beside their bare transfers."""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import s3
from memory import peak_memory
from peers import POLARS_READING
from shaping import DUCKDB
from timing import peer_timed, timed

POLARS = f"""
import sys, polars
rows = polars.scan_csv(sys.argv[1], **{POLARS_READING})
keys = sys.argv[3].split(",")
rows = rows.with_columns(y=polars.col("l_shipdate").dt.year()) if "y" in keys else rows
rows.sink_parquet(polars.PartitionBy(sys.argv[2], key=keys, include_key=False), compression="snappy", mkdir=True)
"""
RANGE_BYTES = 8 << 20


def described(folder: Path) -> str:
    sizes = [path.stat().st_size for path in folder.rglob("*.parquet")]
    return f"{sum(sizes) / 1e6:.0f} MB in {len(sizes)} files"


def partition(source: Path, options: argparse.Namespace) -> bool:
    """The source is lineitem."""
    out = source.with_name("partitioned")
    for keys, derived in [("y,l_shipmode", "year(l_shipdate)"), ("l_shipdate", None)]:
        for flags in options.flags or [""]:
            command = [options.program, "import", str(source), "-o", f"{out}/", "--partition-by", keys]
            command += shlex.split(flags) + (["--derive", f"y = {derived}"] if derived else [])
            line = f"{keys}, csvgpu {flags}: {timed(command, options.runs, out)}, {described(out)}"
            print(line + (f", {peak_memory(command)}" if options.memory else ""), flush=True)
        rows = f"SELECT *{f', {derived} AS y' if derived else ''} FROM read_csv({str(source)!r})"
        peers = {
            "duckdb": [DUCKDB, f"COPY ({rows}) TO '{out}' (FORMAT parquet, PARTITION_BY ({keys}))"],
            "polars": [POLARS, str(source), str(out), keys],
        }
        for peer in (peer for peer in peers if peer in options.peers):
            theirs = peer_timed([sys.executable, "-c", *peers[peer]], out, options)
            print(f"{keys}, {peer}: {theirs}, {described(out)}", flush=True)
    shutil.rmtree(out, ignore_errors=True)
    return True


def transfer(server: s3.Server, source: str, result: Path) -> float:
    """The seconds that pyarrow takes to download one object, in ranges, while it uploads another."""

    def upload() -> None:
        with result.open("rb") as file, server.files.open_output_stream("lake/bare.parquet") as stream:
            shutil.copyfileobj(file, stream, RANGE_BYTES)

    start = time.perf_counter()
    with ThreadPoolExecutor(9) as pool, server.files.open_input_file(source) as remote:
        uploaded = pool.submit(upload)
        offsets = range(0, remote.size(), RANGE_BYTES)
        sum(pool.map(lambda offset: len(remote.read_at(RANGE_BYTES, offset)), offsets))
        uploaded.result()
    return time.perf_counter() - start


def store(source: Path, options: argparse.Namespace) -> bool:
    """Tells whether the object has the bytes that the file has."""
    out, agree = source.with_name("first.parquet"), True
    with tempfile.TemporaryDirectory(dir=source.parent) as folder, s3.serving(Path(folder)) as server:
        os.environ.update(server.environment())
        with source.open("rb") as file, server.files.open_output_stream("lake/in.csv") as stream:
            shutil.copyfileobj(file, stream, RANGE_BYTES)
        for flags in options.flags or [""]:
            start = [options.program, "import", *shlex.split(flags)]
            command = [*start, "s3://lake/in.csv", "-o", "s3://lake/out.parquet"]
            remote = timed(command, options.runs, out)
            local = timed([*start, str(source), "-o", str(out)], options.runs, out)
            bare = sorted(transfer(server, "lake/in.csv", out) for _ in range(options.runs))[options.runs // 2]
            with server.files.open_input_stream("lake/out.parquet") as stream:
                agree &= stream.read() == out.read_bytes()
            line = f"{source.stem} {flags}: in the bucket {remote}, on disk {local}, transfers {bare:.2f} s"
            print(line + (f", {peak_memory(command)}" if options.memory else ""), flush=True)
    out.unlink()
    return agree
