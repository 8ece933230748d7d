"""Times the Python module: reading a table into the process, and converting on Ray."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ray_cluster import local_cluster
from timing import Timing, timed

PYTHON = Path(__file__).parent.parent / "python"


def use_checkout(program: str) -> None:
    """This process and its children get the checkout's module, and it runs this program."""
    sys.path.insert(0, str(PYTHON))
    paths = [str(PYTHON), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ.update(CSVGPU_PROGRAM=os.path.abspath(program), PYTHONPATH=os.pathsep.join(paths))


def call_timed(call: Callable[[], object], runs: int, before: Callable[[], object] = lambda: None) -> Timing:
    """The time to free the result does not count."""
    timing = Timing([], b"")
    for _ in range(runs):
        before()
        start = time.perf_counter()
        result = call()
        timing.seconds.append(time.perf_counter() - start)
        del result
    return timing


def read(source: Path, options: argparse.Namespace) -> bool:
    """Tells whether the table and the stream have as many rows."""
    use_checkout(options.program)
    import csvgpu

    def stream() -> int:
        with csvgpu.open_csv(source) as reader:
            return sum(batch.num_rows for batch in reader)

    print(f"{source.stem} read_csv: {call_timed(lambda: csvgpu.read_csv(source), options.runs)}", flush=True)
    print(f"{source.stem} open_csv: {call_timed(stream, options.peer_runs)}", flush=True)
    if "polars" in options.peers:
        import polars

        theirs = call_timed(lambda: polars.read_csv(source, try_parse_dates=True), options.peer_runs)
        print(f"{source.stem} polars.read_csv: {theirs}", flush=True)
    return bool(csvgpu.read_csv(source).num_rows == stream())


def on_ray(source: Path, options: argparse.Namespace) -> bool:
    """The nodes share this machine's cores. Tells whether the cluster reads as many records as one process."""
    use_checkout(options.program)
    import csvgpu

    out = source.with_name("parts")
    command = [options.program, "import", str(source), "-o", f"{out}/", "--engine=cpu"]
    print(f"{source.stem} one process: {timed(command, options.runs, out)}", flush=True)
    reports = []
    with tempfile.TemporaryDirectory() as home, local_cluster(Path(home)) as add_node:
        import csvgpu.ray

        for _ in range(options.ray):
            add_node(cores=max(1, len(os.sched_getaffinity(0)) // options.ray), gpus=0)
        timing = call_timed(
            lambda: reports.append(csvgpu.ray.convert(source, out, engine="cpu")),
            options.runs,
            before=lambda: shutil.rmtree(out),
        )
    print(f"{source.stem} {options.ray} nodes: {timing}, {len(list(out.glob('*.parquet')))} parts", flush=True)
    shutil.rmtree(out)
    return reports[-1]["records"] == csvgpu.validate(source, engine="cpu")["records"]
