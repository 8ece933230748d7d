"""Converts many files to one dataset on a Ray cluster whose machines share a file system."""

import os
import subprocess
import tempfile
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ray

from ._arguments import Inputs, Option, command_line, paths
from ._program import program, run_for_report
from ._results import CsvgpuWarning, Error, MachineError, Report, UsageError

__all__ = ["convert"]

# Each needs one count, one file, one order or one dataset for all the inputs.
UNSUPPORTED = {"limit", "max_errors", "rejects", "infer_rows", "files_from", "skip_empty"}
UNSUPPORTED |= {"sort_by", "dedupe", "dedupe_rows", "keep", "unique"}
UNSUPPORTED |= {"partition_by", "max_partitions", "mode", "batch", "add_columns"}
# These have no bearing on types.
ONLY_FOR_WRITING = {"select", "drop", "derive", "set", "where", "sample", "seed", "cluster_by"}
ONLY_FOR_WRITING |= {"format", "compression", "row_group_rows", "max_file_size", "fsync"}
MOST_THREADS = 8
DEFAULT_SHOWN = 100
GRACE_SECONDS = 10


class Converted(NamedTuple):
    parts: list[Path]
    report: Report
    warnings: list[str]


def convert(path: Inputs, output: str | os.PathLike[str], *, retries: int = 3, **options: Option) -> Report:
    """Writes the rows that `csvgpu.convert` would, to a folder that is new or empty. It appears only when it is whole.

    Each input is a task, with a GPU of its own if the cluster has any and `engine` is not "cpu". Ray tries a task
    `retries` more times if its worker or its machine fails. The cluster is the one that `ray.init` has joined.
    """
    inputs, target = paths(path), Path(output).resolve()
    for name in sorted(UNSUPPORTED):
        if options.get(name) is not None and options[name] is not False:
            raise UsageError(f"{name} does not work across a cluster\n  hint: use csvgpu.convert")
    if any("://" in name for name in [*inputs, os.fspath(output)]):
        raise UsageError("URLs do not work across a cluster\n  hint: use csvgpu.convert")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{output} is not an empty folder\n  hint: remove it, or name another")
    if not target.parent.is_dir():
        raise MachineError(f"cannot write {output}: there is no folder {target.parent}")
    # Rows and reports name the inputs as the user did. Workers need our folder only if some name starts from it.
    cwd = None if all(os.path.isabs(str(name)) for name in [*inputs, options.get("schema") or "/"]) else os.getcwd()
    if not ray.is_initialized():
        ray.init()
    options, resources = share_out(options)
    survey, write = (
        ray.remote(**resources, max_retries=retries, retry_exceptions=[MachineError])(task)
        for task in (survey_input, write_input)
    )

    surveys = ray.put(merged_surveys(gather([survey.remote(name, options, cwd) for name in inputs])))
    # A worker that is given up for dead may still be writing, so clearing up can fail.
    with tempfile.TemporaryDirectory(prefix=".csvgpu-", dir=target.parent, ignore_cleanup_errors=True) as aside:
        converted = gather(
            [write.remote(name, place, surveys, aside, options, cwd) for place, name in enumerate(inputs)]
        )
        publish(
            [part for each in converted for part in each.parts],
            Path(aside) / "whole",
            target,
            bool(options.get("fsync")),
        )
    for text in dict.fromkeys(text for each in converted for text in each.warnings):
        warnings.warn(text, CsvgpuWarning, stacklevel=2)
    shown = options.get("show")
    return merged_reports([each.report for each in converted], DEFAULT_SHOWN if shown is None else int(str(shown)))


def share_out(options: Mapping[str, Option]) -> tuple[dict[str, Option], dict[str, Any]]:
    """The options for each task, and what Ray sets aside for it."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus = int(options.get("engine") != "cpu" and any(node.get("GPU") for node in nodes))
    cores = [
        int(node.get("CPU", 0) / (node.get("GPU", 1) if gpus else 1))
        for node in nodes
        if node.get("GPU" if gpus else "CPU")
    ]
    threads = int(str(options.get("threads") or max(1, min([MOST_THREADS, *cores]))))
    if cores and threads > max(1, *cores):
        raise UsageError(f"no machine has {threads} cores for a task\n  hint: lower threads")
    fixed: dict[str, Option] = {
        "threads": threads,
        "engine": options.get("engine") or ("auto" if gpus else "cpu"),
    }
    return {**options, **fixed}, {"num_cpus": threads, "num_gpus": gpus}


def gather(tasks: Sequence[Any]) -> list[Any]:
    """The results in order, so that the failure that is raised is the earliest input's."""
    try:
        return [ray.get(task) for task in tasks]
    except BaseException as error:
        # Ray can abort this process if it cancels a task that is just being sent, so short jobs are left to finish.
        patience = GRACE_SECONDS if isinstance(error, Exception) else 0
        _, unfinished = ray.wait(list(tasks), num_returns=len(tasks), timeout=patience)
        for task in unfinished:
            ray.cancel(task)
        if isinstance(error, ray.exceptions.RayTaskError) and isinstance(error.cause, Error):
            raise error.cause from None
        raise


def survey_input(name: str, options: Mapping[str, Option], cwd: str | None) -> bytes:
    reading = {key: value for key, value in options.items() if key not in ONLY_FOR_WRITING}
    # Writing it gives the same warnings, and more.
    with warnings.catch_warnings(record=True):
        return run_for_report(command_line("survey", name, reading, "--partial"), cwd)[1]


def merged_surveys(surveys: list[bytes]) -> bytes:
    done = subprocess.run([program(), "merge-surveys"], input=b"".join(surveys), capture_output=True, check=False)
    if done.returncode != 0:
        raise UsageError(done.stderr.decode(errors="replace").removeprefix("error: ").strip())
    return done.stdout


def write_input(
    name: str, place: int, survey: bytes, aside: str, options: Mapping[str, Option], cwd: str | None
) -> Converted:
    """Each try has a folder of its own, so tries can be repeated and can overlap."""
    folder = Path(tempfile.mkdtemp(dir=aside))
    (folder / "survey.json").write_bytes(survey)
    own = [f"--output={folder}/parts/", f"--survey={folder}/survey.json", f"--part={place}"]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CsvgpuWarning)
        report, _ = run_for_report(command_line("import", name, options, *own), cwd)
    return Converted(sorted((folder / "parts").iterdir()), report, [str(warning.message) for warning in caught])


def publish(parts: list[Path], whole: Path, target: Path, durable: bool) -> None:
    whole.mkdir()
    for number, part in enumerate(parts):
        # As the program names them: past five digits, a letter counts the extra ones.
        extra = chr(ord("a") + len(str(number)) - 6) if number > 99_999 else ""
        part.rename(whole / f"part-{extra}{number:05}{part.suffix}")
    whole.rename(target)
    for folder in (target, target.parent) if durable else ():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def merged_reports(reports: list[Report], shown: int) -> Report:
    return {
        "valid": all(report["valid"] for report in reports),
        "records": sum(report["records"] for report in reports),
        "error_count": sum(report["error_count"] for report in reports),
        "counts": dict(sum((Counter(report["counts"]) for report in reports), Counter[str]())),
        "errors": [fault for report in reports for fault in report["errors"]][: shown or None],
    }
