"""Catches options that a command line would drop or misread, such as those that are meant for pandas."""

import os
import typing
from collections.abc import Iterable, Mapping

from ._options import ConvertOptions, Size
from ._results import CsvgpuWarning, UsageError
from ._warn import warn

TYPES = {**ConvertOptions.__annotations__, "task_size": Size}
# The functions set these themselves.
RESERVED = {"output", "report", "quiet", "verbose", "messages", "help"}
FROM_PANDAS = {
    "sep": "delimiter",
    "quotechar": "quote",
    "escapechar": "escape",
    "skiprows": "skip_rows",
    "skipfooter": "skip_footer",
    "nrows": "limit",
    "usecols": "select",
    "dtype": "type",
    "na_values": "null",
    "keep_default_na": "all_strings or type",
    "na_filter": "all_strings or type",
    "parse_dates": "type or date_format",
    "dayfirst": "date_format",
    "decimal": "decimal_comma",
    "on_bad_lines": "on_error",
}


def check_option(name: str, value: object) -> None:
    """Raises, or warns if the option would only be left out."""
    if name in RESERVED:
        raise UsageError(f"there is no option {name}")
    if value is None:
        return
    unknown = f"there is no option {name}" + (f"\n  hint: use {FROM_PANDAS[name]}" if name in FROM_PANDAS else "")
    if value is False and name not in TYPES:
        warn(unknown, CsvgpuWarning)
    elif value is False and bool not in typing.get_args(TYPES[name]):
        warn(f"{name} takes a value, so {name}=False is left out", CsvgpuWarning)
    elif name in FROM_PANDAS:
        raise UsageError(unknown)
    elif value is not False and (needed := what_is_needed(name, value)):
        raise UsageError(f"{name} takes {needed}")


def what_is_needed(name: str, value: object) -> str | None:
    """`None` if the value will do."""
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes | os.PathLike)
    if name == "skip_rows" and is_collection:
        return "the number of lines to skip, and no list of lines"
    # Arrays and series have a `dtype`.
    if name == "where" and str(getattr(value, "dtype", "")).lower().startswith("bool"):
        return 'an expression such as "qty > 1", and no mask'
    if name == "schema" and is_collection and not isinstance(value, Mapping):
        return 'a path or a dict; to give some columns their types, pass type={"qty": "int32"}'
    if name == "rename" and isinstance(value, Mapping) and any("=" in str(new) for new in value.values()):
        return 'no new name that has "=" in it'
    return None
