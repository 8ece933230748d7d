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
from typing import NamedTuple

import delivered
import s3
from memory import peak_memory
from peers import CHDB, POLARS_READING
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
SMALL_OBJECTS, SMALL_BYTES, LATENCY = 2500, 20_000, 0.044


class Split(NamedTuple):
    keys: str
    # What the key named y is derived from.
    y: str | None = None


BY_YEAR, BY_DAY = Split("y,l_shipmode", "year(l_shipdate)"), Split("l_shipdate")


def described(folder: Path) -> str:
    sizes = [path.stat().st_size for path in folder.rglob("*.parquet")]
    return f"{sum(sizes) / 1e6:.0f} MB in {len(sizes)} files"


def command(program: str, split: Split, source: Path, out: Path) -> list[str]:
    derived = ["--derive", f"y = {split.y}"] if split.y else []
    return [program, "import", str(source), "-o", f"{out}/", "--partition-by", split.keys, *derived]


def peer_commands(split: Split, source: Path, out: Path) -> dict[str, list[str]]:
    rows = f"SELECT *{f', {split.y} AS y' if split.y else ''} FROM read_csv({str(source)!r})"
    folder = f"concat(toString({split.y}), '-', l_shipmode)" if split.y else split.keys
    into = f"file('{out}/{{_partition_id}}/part.parquet') PARTITION BY {folder}"
    scripts = {
        "duckdb": [DUCKDB, f"COPY ({rows}) TO '{out}' (FORMAT parquet, PARTITION_BY ({split.keys}))"],
        "polars": [POLARS, str(source), str(out), split.keys],
        "chdb": [CHDB, f"INSERT INTO FUNCTION {into} SELECT * FROM file({str(source)!r}, CSVWithNames)"],
    }
    return {peer: [sys.executable, "-c", *script] for peer, script in scripts.items()}


def partition(source: Path, options: argparse.Namespace) -> bool:
    """The source is lineitem."""
    out = source.with_name("partitioned")
    for split in [BY_YEAR, BY_DAY]:
        for flags in options.flags or [""]:
            ours = command(options.program, split, source, out) + shlex.split(flags)
            line = f"{split.keys}, csvgpu {flags}: {timed(ours, options.runs, out)}, {described(out)}"
            print(line + (f", {peak_memory(ours)}" if options.memory else ""), flush=True)
        for peer, theirs in peer_commands(split, source, out).items():
            if peer in options.peers:
                print(f"{split.keys}, {peer}: {peer_timed(theirs, out, options)}, {described(out)}", flush=True)
    shutil.rmtree(out, ignore_errors=True)
    return True


def transfer(server: s3.Server, source: str, result: Path) -> float:
    """The seconds that pyarrow takes to download one object, in ranges, while it uploads another."""
    start = time.perf_counter()
    with ThreadPoolExecutor(9) as pool, server.files.open_input_file(source) as remote:
        uploaded = pool.submit(upload, server, result, "lake/bare.parquet")
        offsets = range(0, remote.size(), RANGE_BYTES)
        sum(pool.map(lambda offset: len(remote.read_at(RANGE_BYTES, offset)), offsets))
        uploaded.result()
    return time.perf_counter() - start


def upload(server: s3.Server, source: Path, key: str) -> None:
    with source.open("rb") as file, server.files.open_output_stream(key, compression=None) as stream:
        shutil.copyfileobj(file, stream, RANGE_BYTES)


def small_objects(server: s3.Server, source: Path, options: argparse.Namespace) -> None:
    """Each is the start of the source, and each request is held up as a distant store's would be."""
    out = source.with_name("first.parquet")
    with source.open("rb") as file, tempfile.NamedTemporaryFile() as start, ThreadPoolExecutor(8) as pool:
        start.write(file.read(SMALL_BYTES) + file.readline())
        start.flush()
        list(pool.map(lambda n: upload(server, Path(start.name), f"lake/small/{n}.csv"), range(SMALL_OBJECTS)))

    def delay(_: str) -> bool:
        time.sleep(LATENCY)
        return True

    with s3.relaying(server, delay) as port:
        command = ["env", f"AWS_ENDPOINT_URL=http://127.0.0.1:{port}", options.program, "import", "s3://lake/small/"]
        timing = timed([*command, "-o", str(out)], options.runs, out)
    print(f"{SMALL_OBJECTS} small objects, {LATENCY * 1000:.0f} ms a request: {timing}", flush=True)


def store(source: Path, options: argparse.Namespace) -> bool:
    """Tells whether each object that it writes has the bytes that the file has."""
    out, agree = source.with_name("first.parquet"), True
    is_lineitem = source.stem == "lineitem"
    inputs = [source, delivered.make("lineitem.csv.gz", source)] if is_lineitem else [source]
    with tempfile.TemporaryDirectory(dir=source.parent) as folder, s3.serving(Path(folder)) as server:
        os.environ.update(server.environment())
        for path in inputs:
            key = f"lake/{path.name}"
            upload(server, path, key)
            for flags in options.flags or [""]:
                start = [options.program, "import", *shlex.split(flags)]
                command = [*start, f"s3://{key}", "-o", "s3://lake/out.parquet"]
                remote = timed(command, options.runs, out)
                local = timed([*start, str(path), "-o", str(out)], options.runs, out)
                bare = sorted(transfer(server, key, out) for _ in range(options.peer_runs))[options.peer_runs // 2]
                with server.files.open_input_stream("lake/out.parquet") as stream:
                    agree &= stream.read() == out.read_bytes()
                line = f"{path.name} {flags}: in the bucket {remote}, on disk {local}, transfers {bare:.2f} s"
                print(line + (f", {peak_memory(command)}" if options.memory else ""), flush=True)
        if is_lineitem:
            small_objects(server, source, options)
    out.unlink()
    return agree
