"""Reads, converts and validates CSV with the csvgpu program.

Options are the program's flags, with underscores: `on_error="skip"` is `--on-error skip`. True gives a flag that takes no
value, a list repeats a flag or fills one such as `select`, and a dict gives one such as `type` its `COL=VALUE` pairs.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ._arguments import Inputs, Option, command_line, path_word
from ._program import run_for_report, running
from ._results import CsvgpuWarning, DataError, Error, Fault, MachineError, Report, UsageError

if TYPE_CHECKING:
    import pyarrow

__all__ = [
    "CsvgpuWarning",
    "DataError",
    "Error",
    "Fault",
    "MachineError",
    "Report",
    "UsageError",
    "convert",
    "read_csv",
    "validate",
]

# The kinds of fault after which no record was checked.
UNCHECKED = {"schema_mismatch", "unreadable_input"}


def read_csv(path: Inputs, **options: Option) -> pyarrow.Table:
    """The table in one file, or in several."""
    import pyarrow

    with running(command_line("import", path, options, "--output=-", "--format=arrow-stream")) as run:
        try:
            return pyarrow.ipc.open_stream(run.stdout).read_all()
        except (pyarrow.ArrowInvalid, OSError):
            # A stream is cut short only by a failure, which says more.
            run.finish()
            raise


def convert(path: Inputs, output: str | os.PathLike[str], **options: Option) -> Report:
    """Writes Parquet or Arrow by the output's extension, or part files if it is a folder. The report tells what was skipped."""
    return run_for_report(command_line("import", path, options, f"--output={path_word(output)}"))[0]


def validate(path: Inputs, **options: Option) -> Report:
    """The report, whether the input is valid or not. Raises only if it cannot be checked."""
    try:
        return run_for_report(command_line("validate", path, options))[0]
    except DataError as error:
        if error.report is None or UNCHECKED & error.report["counts"].keys():
            raise
        return error.report
