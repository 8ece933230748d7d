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
    # A delivery, or a plain file's name.
    source: str = "lineitem"
    flags: str = ""
    is_piped: bool = False
    # A command that does only the step that no converter can do without.
    floor: str | None = None
    has_all_rows: bool = True

    @property
    def plain(self) -> str:
        return delivered.MAKERS[self.source][0] if self.source in delivered.MAKERS else self.source


JOBS = {
    "plain": Job(),
    "many": Job("many"),
    "thousand": Job("thousand"),
    "many_gz": Job("many_gz"),
    "bgzf": Job("lineitem.csv.bgz"),
    "gzip": Job("lineitem.csv.gz"),
    "gzip_trips": Job("trips.csv.gz"),
    "gzip_reviews": Job("reviews.csv.gz"),
    "gzip_itself": Job("start.csv.gz", has_all_rows=False),
    "zstd": Job("lineitem.csv.zst", floor=UNZSTD),
    "pipe": Job(is_piped=True, floor=DRAIN),
    "pipe_once": Job(flags="--infer-rows 100000", is_piped=True),
    "cp1252": Job("reviews-1252.csv", "--encoding windows-1252"),
    "mid_type": Job("mid_type.csv"),
    "mid_type_pipe": Job("mid_type.csv", is_piped=True),
    "zstd_out": Job(flags="--compression zstd"),
    "zstd_text": Job("reviews", "--compression zstd"),
}


def race(options: argparse.Namespace) -> bool:
    """Tells whether every job wrote as many rows as the others that have its plain file."""
    jobs = {name: JOBS[name] for name in options.deliveries or JOBS}
    with ThreadPoolExecutor() as pool:
        names = sorted({job.plain for job in jobs.values()})
        made = dict(
            zip(names, pool.map(lambda name: datasets.make(name, options.folder, options.gb), names), strict=True)
        )
        wanted = {job.source: made[job.plain] for job in jobs.values() if job.source != job.plain}
        made |= zip(wanted, pool.map(delivered.make, wanted, wanted.values()), strict=True)

    rows: dict[str, set[int]] = {name: set() for name in names}
    for name, job in jobs.items():
        source = shlex.quote(str(made[job.source]))
        out = made[job.plain].with_name("first.parquet")
        for flags in options.flags or [""]:
            redirect = f"< <(cat {source})" if job.is_piped else source
            words = f"{shlex.quote(options.program)} import -o {shlex.quote(str(out))} {job.flags} {flags} {redirect}"
            command = ["bash", "-c", f"exec {words}"]
            line = f"{name} {flags}: {timed(command, options.runs, out)}, {out.stat().st_size / 1e6:.0f} MB"
            if job.has_all_rows:
                rows[job.plain].add(parquet.read_metadata(out).num_rows)
            if options.memory:
                line += f", {peak_memory(command)}"
            print(line, flush=True)
        if job.floor:
            print(
                f"{name} floor: {timed(['bash', '-c', job.floor.format(input=source)], options.runs, out)}", flush=True
            )
        out.unlink(missing_ok=True)
    return all(len(counts) <= 1 for counts in rows.values())
