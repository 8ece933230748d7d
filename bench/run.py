"""Makes the benchmark's files, times csvgpu beside the peers that are installed, and checks that the outputs agree."""

import argparse
import importlib.util
import json
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import auto
import datasets
import deliveries
import delta
import lake
import module
import nightly
import ordering
import peers
import published
import pyarrow as pa
import shapes
import shaping
from memory import peak_memory
from pyarrow import parquet
from timing import peer_timed, timed

HERE = Path(__file__).parent


def differing_columns(ours: Path, theirs: Path, is_ordered: bool) -> list[str]:
    """Compares every cell, once the other file has our types. If it is not ordered, each column is sorted first."""

    def differs(name: str) -> bool:
        mine, other = (parquet.read_table(path, columns=[name]).column(0) for path in (ours, theirs))
        if pa.types.is_timestamp(mine.type) and pa.types.is_integer(other.type):
            other = other.cast(pa.timestamp("s"))  # Parquet has no type for seconds, so DataFusion writes a bare count
        try:
            other = other.cast(mine.type)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return True
        return not (mine.equals(other) if is_ordered else mine.sort().equals(other.sort()))

    names = parquet.read_schema(ours).names
    if names != parquet.read_schema(theirs).names:
        return ["its names"]
    if len(names) > 100 and is_ordered:
        table = parquet.read_table(ours)
        return [] if table.equals(parquet.read_table(theirs).cast(table.schema)) else ["some column"]
    with ThreadPoolExecutor(8) as pool:
        return [name for name, found in zip(names, pool.map(differs, names), strict=True) if found]


def race(source: Path, options: argparse.Namespace) -> bool:
    """Tells whether the outputs agree. The first is the one that the others are compared with."""
    first, later = source.with_name("first.parquet"), source.with_name("later.parquet")
    # A run that was stopped may have left it.
    first.unlink(missing_ok=True)
    size, agree = source.stat().st_size, True
    for tool in [*(f"csvgpu {flags}".strip() for flags in options.flags or [""]), *options.peers]:
        out = later if first.exists() else first
        ours = [options.program, "import", str(source), "-o", str(out), *shlex.split(tool)[1:]]
        is_peer = tool in peers.MODULES
        command = peers.command(tool, source, out) if is_peer else ours
        timing = peer_timed(command, out, options) if is_peer else timed(command, options.runs, out)
        if isinstance(timing, str):
            print(f"{source.stem} {tool}: {timing}", flush=True)
            continue
        line = f"{source.stem} {size / 1e9:.2f} GB, {tool}: {timing}, {out.stat().st_size / 1e6:.0f} MB"
        if out == later and options.check:
            differing = differing_columns(first, later, tool not in peers.UNORDERED)
            line += f", DIFFERS in {differing}" if differing else ", agrees"
            agree &= not differing or tool == "cudf"  # which is known to misround floats
        if out == first and options.memory:
            line += f", {peak_memory(command)}"
            # Flags such as --sort-by are only for import.
            if tool == "csvgpu":
                line += f", validate {timed([options.program, 'validate', str(source)], options.runs, later)}"
        print(line, flush=True)
    first.unlink(missing_ok=True)
    later.unlink(missing_ok=True)
    return agree


def race_repeated(sample: Path, options: argparse.Namespace) -> bool:
    source = datasets.repeated(sample, options.folder, options.gb)
    try:
        return race(source, options)
    finally:
        source.unlink()


def find_faults(source: Path, options: argparse.Namespace) -> bool:
    """Tells whether the report holds exactly the planted faults."""
    out, rejects = source.with_name("first.parquet"), source.with_name("rejects.csv")
    flags = [str(source), "--schema", str(source.with_suffix(".schema.json")), "--encoding", "utf-8"]
    validated = timed([options.program, "validate", *flags, "--show", "0", "--format", "json"], options.runs, out, 1)
    found = [[fault["offset"], fault["kind"]] for fault in json.loads(validated.stdout)["errors"]]
    exact = bool(found == json.loads(source.with_suffix(".faults.json").read_text()))
    imported = timed([options.program, "import", *flags, "-o", str(out), "--rejects", str(rejects)], options.runs, out)
    out.unlink()
    print(f"faulty: validate {validated}, {len(found)} faults, exact: {exact}; import --rejects {imported}", flush=True)
    return exact


def main() -> int:
    installed = [name for name, package in peers.MODULES.items() if importlib.util.find_spec(package)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=datasets.MAIN, help=f"any of {', '.join(datasets.MAKERS)}")
    parser.add_argument("--gb", type=float, default=5, help="the size of each file")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "csvgpu-bench")
    parser.add_argument("--program", default=str(HERE.parent / "target/release/csvgpu"))
    parser.add_argument("--flags", action="append", help="csvgpu's flags; repeat it to time several sets")
    parser.add_argument("--peers", nargs="*", default=installed, choices=peers.MODULES)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer-runs", type=int, default=1)
    parser.add_argument("--peer-limit", type=float, help="stop a peer after so many seconds")
    parser.add_argument("--no-check", dest="check", action="store_false", help="do not compare the outputs")
    parser.add_argument("--memory", action="store_true", help="also measure peak memory, and time validate")
    parser.add_argument("--shaping", action="store_true", help="time --where, --cluster-by and stats instead")
    parser.add_argument("--ordering", action="store_true", help="time sorts, keys and string functions instead")
    parser.add_argument("--partitions", action="store_true", help="time --partition-by on lineitem instead")
    parser.add_argument("--delta", action="store_true", help="time a Delta table of lineitem instead")
    parser.add_argument("--s3", action="store_true", help="time conversions in a local S3 server instead")
    parser.add_argument("--python", action="store_true", help="time read_csv and open_csv instead")
    parser.add_argument("--ray", type=int, metavar="NODES", help="time a Ray cluster on this machine instead")
    parser.add_argument(
        "--auto", nargs="+", type=float, metavar="MB", help="time each engine and auto at these sizes instead"
    )
    parser.add_argument("--ways", nargs="+", default=["import"], choices=auto.WAYS, help="what --auto times")
    parser.add_argument(
        "--deliveries",
        nargs="*",
        choices=deliveries.JOBS,
        help="time these ways to deliver the files instead, or all of them",
    )
    parser.add_argument("--shapes", nargs="*", choices=shapes.SHAPES, help="time these awkward inputs instead, or all")
    parser.add_argument(
        "--nightly", type=int, metavar="LOADS", help="time appends instead, the last after so many loads"
    )
    parser.add_argument("--real", type=Path, metavar="FOLDER", help="repeat the rows of its CSV files, and time those")
    parser.add_argument(
        "--published", nargs="*", choices=published.JOBS, help="print these rows of the manual's table instead, or all"
    )
    options = parser.parse_args()
    if options.published is not None:
        published.race(options)
        return 0
    if options.real:
        agreed = [race_repeated(sample, options) for sample in sorted(options.real.glob("*.csv"))]
        return 0 if all(agreed) else 1
    if options.nightly is not None:
        nightly.race(options)
        return 0
    if options.shapes is not None:
        shapes.race(options)
        return 0
    if options.deliveries is not None:
        return 0 if deliveries.race(options) else 1
    names = ["lineitem"] if options.partitions or options.delta else options.files
    with ThreadPoolExecutor(4) as pool:
        sources = list(pool.map(lambda name: datasets.make(name, options.folder, options.gb), names))
    subprocess.run(["sync"], check=True)
    chosen = [(options.shaping, shaping.race), (options.ordering, ordering.race), (options.auto, auto.race)]
    chosen += [(options.partitions, lake.partition), (options.s3, lake.store), (options.delta, delta.race)]
    chosen += [(options.python, module.read), (options.ray, module.on_ray)]
    task = next((task for is_chosen, task in chosen if is_chosen), race)
    results = [(find_faults if source.stem == "faulty" else task)(source, options) for source in sources]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
