"""Times the import of data as it really arrives and as it is stored, beside the peers and what bounds each job."""

import argparse
import os
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import datasets
import delivered
import peers
from memory import peak_memory
from pyarrow import parquet
from timing import peer_timed, timed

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
    extension: str = "parquet"
    compression: str | None = None
    has_peers: bool = False

    @property
    def plain(self) -> str:
        return delivered.MAKERS[self.source][0] if self.source in delivered.MAKERS else self.source


JOBS = {
    "plain": Job(),
    "trips": Job("trips"),
    "reviews": Job("reviews"),
    "many": Job("many", has_peers=True),
    "tenfold": Job("tenfold", has_all_rows=False),
    "thousand": Job("thousand"),
    "many_gz": Job("many_gz", has_peers=True),
    "bgzf": Job("lineitem.csv.bgz"),
    "gzip": Job("lineitem.csv.gz", has_peers=True),
    "gzip_pipe": Job("lineitem.csv.gz", is_piped=True, floor=DRAIN, has_peers=True),
    "gzip_trips": Job("trips.csv.gz"),
    "gzip_reviews": Job("reviews.csv.gz"),
    "gzip_itself": Job("start.csv.gz", has_all_rows=False),
    "zstd": Job("lineitem.csv.zst", floor=UNZSTD, has_peers=True),
    "pipe": Job(is_piped=True, floor=DRAIN, has_peers=True),
    "pipe_once": Job(flags="--infer-rows 100000", is_piped=True),
    "cp1252": Job("reviews-1252.csv", "--encoding windows-1252"),
    "mid_type": Job("mid_type.csv"),
    "mid_type_pipe": Job("mid_type.csv", is_piped=True),
    "zstd_out": Job(compression="zstd", has_peers=True),
    "zstd_text": Job("reviews", compression="zstd", has_peers=True),
    "arrow_out": Job(extension="arrow"),
    "csv_out": Job(extension="csv", has_peers=True),
    "jsonl_out": Job(extension="jsonl", has_peers=True),
}


def fed(command: list[str], job: Job, source: Path) -> list[str]:
    redirect = f" < <(cat {shlex.quote(str(source))})" if job.is_piped else ""
    return ["bash", "-c", f"exec {shlex.join(command)}{redirect}"]


def command(program: str, job: Job, source: Path, out: Path, flags: str = "") -> list[str]:
    words = [program, "import", "-" if job.is_piped else str(source), "-o", str(out)]
    words += ["--compression", job.compression] if job.compression else []
    return fed([*words, *shlex.split(f"{job.flags} {flags}")], job, source)


def peer_commands(job: Job, source: Path, out: Path) -> dict[str, list[str]]:
    """Of the peers that can do the job."""
    path = "/dev/stdin" + source.suffix.removeprefix(".csv") if job.is_piped else source
    if source.is_dir():
        path = source / ("*" + "".join(next(source.iterdir()).suffixes))
    able = ["duckdb"] * (path != "/dev/stdin.gz") + ["polars", "chdb"] + ["datafusion"] * (job == Job(job.plain))
    compression = [job.compression] if job.compression else []
    return {peer: fed(peers.command(peer, path, out, *compression), job, source) for peer in able}


def make(jobs: list[Job], options: argparse.Namespace) -> dict[str, Path]:
    """Each job's source and plain file, by their names."""
    with ThreadPoolExecutor() as pool:
        names = sorted({job.plain for job in jobs})
        made = dict(
            zip(names, pool.map(lambda name: datasets.make(name, options.folder, options.gb), names), strict=True)
        )
        wanted = {job.source: made[job.plain] for job in jobs if job.source != job.plain}
        if "tenfold" in wanted:
            delivered.make("many", wanted["tenfold"])
        made |= zip(wanted, pool.map(delivered.make, wanted, wanted.values()), strict=True)
    os.sync()
    return made


def race(options: argparse.Namespace) -> bool:
    """Tells whether every job wrote as many rows as the others that have its plain file."""
    jobs = {name: JOBS[name] for name in options.deliveries or JOBS}
    made = make(list(jobs.values()), options)
    rows: dict[str, set[int]] = {job.plain: set() for job in jobs.values()}
    for name, job in jobs.items():
        source, out = made[job.source], made[job.plain].with_name(f"first.{job.extension}")
        for flags in options.flags or [""]:
            ours = command(options.program, job, source, out, flags)
            line = f"{name} {flags}: {timed(ours, options.runs, out)}, {out.stat().st_size / 1e6:.0f} MB"
            if job.has_all_rows and job.extension == "parquet":
                rows[job.plain].add(parquet.read_metadata(out).num_rows)
            if options.memory:
                line += f", {peak_memory(ours)}"
            print(line, flush=True)
        if job.floor:
            floor = ["bash", "-c", job.floor.format(input=shlex.quote(str(source)))]
            print(f"{name} floor: {timed(floor, options.peer_runs, out)}", flush=True)
        for peer, theirs in peer_commands(job, source, out).items():
            if job.has_peers and peer in options.peers:
                timing = peer_timed(theirs, out, options)
                print(f"{name} {peer}: {timing}, {out.stat().st_size / 1e6 if out.exists() else 0:.0f} MB", flush=True)
        out.unlink(missing_ok=True)
    return all(len(counts) <= 1 for counts in rows.values())
