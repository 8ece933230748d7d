"""Times the import of data as it really arrives, beside what bounds each job."""

import argparse
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import datasets
import delivered
from memory import peak_memory
from pyarrow import parquet
from timing import timed

DRAIN = "cat {input} | cat >/dev/null"
UNZSTD = f"{shlex.quote(sys.executable)} {shlex.quote(str(Path(__file__).with_name('unzstd.py')))} {{input}}"


class Job(NamedTuple):
    # None for plain lineitem.
    delivery: str | None
    flags: str = ""
    is_piped: bool = False
    # A command that does only the step that no converter can do without.
    floor: str | None = None


JOBS = {
    "plain": Job(None),
    "many": Job("many"),
    "thousand": Job("thousand"),
    "many_gz": Job("many_gz"),
    "bgzf": Job("lineitem.csv.bgz"),
    "gzip": Job("lineitem.csv.gz"),
    "zstd": Job("lineitem.csv.zst", floor=UNZSTD),
    "pipe": Job(None, is_piped=True, floor=DRAIN),
    "pipe_once": Job(None, "--infer-rows 100000", is_piped=True),
    "cp1252": Job("reviews-1252.csv", "--encoding windows-1252"),
    "mid_type": Job("mid_type.csv"),
    "mid_type_pipe": Job("mid_type.csv", is_piped=True),
}


def race(options: argparse.Namespace) -> bool:
    """Tells whether every job wrote as many rows as the others that have its plain file."""
    jobs = {name: JOBS[name] for name in options.deliveries or JOBS}
    plain_of = {name: delivered.MAKERS[job.delivery][0] if job.delivery else "lineitem" for name, job in jobs.items()}
    with ThreadPoolExecutor() as pool:
        names = sorted(set(plain_of.values()))
        plain = dict(
            zip(names, pool.map(lambda name: datasets.make(name, options.folder, options.gb), names), strict=True)
        )
        wanted = {job.delivery: plain[plain_of[name]] for name, job in jobs.items() if job.delivery}
        made = dict(zip(wanted, pool.map(delivered.make, wanted, wanted.values()), strict=True))

    rows: dict[str, set[int]] = {name: set() for name in plain}
    for name, job in jobs.items():
        source = shlex.quote(str(made[job.delivery] if job.delivery else plain["lineitem"]))
        out = plain[plain_of[name]].with_name("first.parquet")
        for flags in options.flags or [""]:
            redirect = f"< <(cat {source})" if job.is_piped else source
            words = f"{shlex.quote(options.program)} import -o {shlex.quote(str(out))} {job.flags} {flags} {redirect}"
            command = ["bash", "-c", f"exec {words}"]
            line = f"{name} {flags}: {timed(command, options.runs, out)}"
            rows[plain_of[name]].add(parquet.read_metadata(out).num_rows)
            if options.memory:
                line += f", {peak_memory(command)}"
            print(line, flush=True)
        if job.floor:
            print(
                f"{name} floor: {timed(['bash', '-c', job.floor.format(input=source)], options.runs, out)}", flush=True
            )
        out.unlink(missing_ok=True)
    return all(len(counts) == 1 for counts in rows.values())
