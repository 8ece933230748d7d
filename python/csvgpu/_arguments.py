"""Inputs and keyword options as a command line. Each value is joined to its flag, so none can be taken for another."""

import json
import os
import pathlib
from collections.abc import Iterable, Mapping

from ._mistakes import check_option
from ._options import Path
from ._results import UsageError

Paths = Path | Iterable[Path]
Options = Mapping[str, object]

JOINED_BY_COMMAS = {"select", "drop", "names", "cluster_by", "sort_by", "dedupe", "unique", "partition_by"}
ORDERED = {"select", "names", "cluster_by", "sort_by", "partition_by"}
NEGATABLE = {"header", "trim"}
# The system limits a command line, so more than this many characters of names go in a file.
MOST_NAME_CHARACTERS = 100_000


def path_word(path: Path, hint: str = "give bytes or a file object alone, not in a list") -> str:
    """To Python, `-` is a file like any other."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"expected a path, not {type(path).__name__}\n  hint: {hint}")
    word = os.fspath(path)
    return "./-" if word == "-" else word


def path_words(paths: Paths) -> list[str]:
    words = [path_word(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not words:
        raise UsageError("the list of inputs is empty")
    return words


def flags(name: str, value: object) -> list[str]:
    flag = "--" + name.replace("_", "-")
    check_option(name, value)
    if value is True:
        return [flag]
    if value is False and name in NEGATABLE:
        return [f"--no-{name}"]
    if value is None or value is False:
        return []
    if isinstance(value, Mapping):
        keys = ['"' + key.replace('"', '""') + '" ' if name in ("derive", "set") else key for key in value]
        return [f"{flag}={key}={word}" for key, item in zip(keys, value.values(), strict=True) for word in words(item)]
    if name in ORDERED and isinstance(value, set | frozenset):
        raise UsageError(f"{name} needs its columns in order, and a set has none\n  hint: pass a list")
    given = words(value)
    if name == "drop" and not given:
        return []
    if name == "names" and not isinstance(value, str) and any("," in word for word in given):
        raise UsageError("a name in names has a comma\n  hint: give it another name, and change that with rename")
    return [f"{flag}={word}" for word in ([",".join(given)] if name in JOINED_BY_COMMAS else given)]


def words(value: object) -> list[str]:
    """One value, or each of a collection's."""
    if isinstance(value, str | bytes | os.PathLike):
        return [os.fsdecode(value)]
    if isinstance(value, Iterable):
        return [word for item in value for word in words(item)]
    return [str(value)]


def command_line(inputs: list[str], options: Options, folder: pathlib.Path) -> list[str]:
    """What follows the command. A schema that is a dict, and a long list of inputs, become files in the folder."""
    options = dict(options)
    if isinstance(schema := options.get("schema"), Mapping):
        options["schema"] = folder / "schema.json"
        (folder / "schema.json").write_text(json.dumps(dict(schema)))
    is_long = sum(map(len, inputs)) > MOST_NAME_CHARACTERS
    if is_long and not options.get("files_from") and all(name.isprintable() and name.strip() for name in inputs):
        options["files_from"] = folder / "inputs.txt"
        (folder / "inputs.txt").write_bytes(os.fsencode("\n".join(inputs)))
        inputs = []
    return [*(word for name, value in options.items() for word in flags(name, value)), "--", *inputs]
