"""Keyword options as a command line. Each value is joined to its flag, so none can be taken for another."""

import os
from collections.abc import Mapping, Sequence

from ._results import UsageError

Path = str | os.PathLike[str]
Inputs = Path | Sequence[Path]
Option = Path | int | float | bool | Sequence[str] | Mapping[str, str] | None

JOINED_BY_COMMAS = {"select", "drop", "names", "cluster_by", "sort_by", "dedupe", "unique", "partition_by"}
NEGATABLE = {"header", "trim"}
# The functions set these themselves.
RESERVED = {"output", "report", "quiet", "verbose", "help"}


def path_word(path: Path) -> str:
    """To Python, `-` is a file like any other."""
    word = os.fspath(path)
    return "./-" if word == "-" else word


def paths(inputs: Inputs) -> list[str]:
    words = [path_word(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    if not words:
        raise UsageError("the list of inputs is empty")
    return words


def flags(name: str, value: Option) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if name in RESERVED:
        raise UsageError(f"there is no option {name}")
    if value is None or isinstance(value, bool):
        return [flag] if value else [f"--no-{name}"] if value is False and name in NEGATABLE else []
    if isinstance(value, Mapping):
        keys = ['"' + key.replace('"', '""') + '" ' if name in ("derive", "set") else key for key in value]
        return [f"{flag}={key}={item}" for key, item in zip(keys, value.values(), strict=True)]
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [f"{flag}={item}" for item in ([",".join(value)] if name in JOINED_BY_COMMAS else value)]
    return [f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"]


def command_line(command: str, inputs: Inputs, options: Mapping[str, Option], *own: str) -> list[str]:
    return [
        command,
        *own,
        *(word for name, value in options.items() for word in flags(name, value)),
        "--",
        *paths(inputs),
    ]
