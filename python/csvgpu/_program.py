"""Finds the program and runs it, never through a shell."""

import contextlib
import importlib.metadata
import json
import os
import re
import subprocess
import tempfile
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ._results import CsvgpuWarning, DataError, Error, MachineError, Report, UsageError

BY_STATUS: dict[int, type[Error]] = {1: DataError, 2: UsageError}


def program() -> str:
    """The one that CSVGPU_PROGRAM names, or else the one that was installed with this module."""
    if named := os.environ.get("CSVGPU_PROGRAM"):
        return os.path.abspath(named) if os.sep in named else named
    # That is where `pip install --target` puts it, which the wheel's record of files does not show.
    places = [Path(__file__).parent.parent / "bin/csvgpu"]
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        places += [Path(file.locate()) for file in importlib.metadata.files("csvgpu") or [] if file.name == "csvgpu"]
    for place in places:
        if place.is_file():
            return str(place)
    raise MachineError("cannot find the csvgpu program\n  hint: install the wheel, or set CSVGPU_PROGRAM")


def own_frames() -> int:
    """So that a warning points at the user's call."""
    own = (os.path.dirname(__file__) + os.sep, contextlib.__file__)
    frames = enumerate(reversed(traceback.extract_stack()))
    return next((level for level, frame in frames if not frame.filename.startswith(own)), 1)


class Run:
    def __init__(self, process: subprocess.Popen[bytes], stderr: IO[bytes], report: Path) -> None:
        assert process.stdout is not None
        self.stdout: IO[bytes] = process.stdout
        self.process, self.stderr, self.report_path = process, stderr, report
        self.report: Report | None = None

    def finish(self) -> None:
        """Waits, passes the warnings on, and raises if it has failed. A second call does nothing."""
        if self.stdout.closed:
            return
        self.stdout.read()
        self.stdout.close()
        status = self.process.wait()
        self.report = json.loads(self.report_path.read_bytes()) if self.report_path.exists() else None
        self.stderr.seek(0)
        _, *parts = re.split(r"^(warning|error): ", self.stderr.read().decode(errors="replace"), flags=re.MULTILINE)
        failure = f"csvgpu ended with status {status}"
        for label, text in zip(parts[::2], parts[1::2], strict=True):
            if label == "warning":
                warnings.warn(text.strip(), CsvgpuWarning, stacklevel=own_frames())
            else:
                failure = text.strip()
        if status != 0:
            error = BY_STATUS.get(status, MachineError)(failure)
            if isinstance(error, DataError):
                error.report = self.report
            raise error


@contextlib.contextmanager
def running(arguments: list[str], cwd: str | None = None) -> Iterator[Run]:
    """The run is finished at the end of the block, or stopped if the block raises."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as stderr:
        report = Path(folder) / "report.json"
        command = [program(), arguments[0], "--quiet", f"--report={report}", *arguments[1:]]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=stderr, cwd=cwd
        ) as process:
            try:
                run = Run(process, stderr, report)
                yield run
                run.finish()
            finally:
                process.terminate()


def run_for_report(arguments: list[str], cwd: str | None = None) -> tuple[Report, bytes]:
    """Also gives what it printed."""
    with running(arguments, cwd) as run:
        printed = run.stdout.read()
    if run.report is None:
        raise MachineError("csvgpu wrote no report")
    return run.report, printed
