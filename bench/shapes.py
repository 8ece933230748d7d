"""Times inputs of awkward shapes on the CPU engine, for each byte, beside a plain file and at two sizes."""

import argparse
import statistics
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import datasets
import numpy as np
import pyarrow as pa
from memory import peak_memory
from timing import timed

# The larger of a shape's two files is so many times the smaller.
GROWTH = 4
# Makes a file of about so many bytes, from the plain file's header and a block of its rows.
Maker = Callable[[bytes, bytes, int], bytes]


def repeated(block: bytes, size: int) -> bytes:
    """Whole lines."""
    text = block * (size // len(block) + 1)
    return text[: text.rfind(b"\n", 0, size) + 1]


def plain(header: bytes, rows: bytes, size: int) -> bytes:
    return header + repeated(rows, size)


def interrupted(line: bytes, rows_after: int, header: bytes, rows: bytes, size: int) -> bytes:
    return plain(header, rows, 1000) + repeated(line, size) + repeated(rows, rows_after)


def empty_column(header: bytes, rows: bytes, size: int) -> bytes:
    return plain(b"e," + header, b"," + rows[:-1].replace(b"\n", b"\n,") + b"\n", size)


def unclosed_everywhere(header: bytes, rows: bytes, size: int) -> bytes:
    return plain(header, rows, 100_000) + repeated(rows.replace(b",N,", b',"N,').replace(b",Y,", b',"Y,'), size)


def unclosed_once(header: bytes, rows: bytes, size: int) -> bytes:
    return plain(header, rows, 100_000) + b'"' + repeated(rows, size)


def wide(_header: bytes, _rows: bytes, size: int) -> bytes:
    columns = 20_000
    cells = np.random.default_rng(7).integers(0, 10**5, (columns, size // (6 * columns)))
    table = pa.table({f"c{number}": column for number, column in enumerate(cells)})
    return (",".join(table.column_names) + "\n").encode() + datasets.text_of(table)


class Shape(NamedTuple):
    make: Maker
    megabytes: int
    command: str = "import"
    flags: tuple[str, ...] = ()
    status: int = 0


UNUSED = [f"--derive=d{number}=sin(miles * {number}) + ln(total)" for number in range(20)]
SHAPES = {
    "blank_lines": Shape(partial(interrupted, b"\n", 1000), 10),
    "blank_end": Shape(partial(interrupted, b"\n", 0), 10),
    "comments": Shape(partial(interrupted, b"# a remark of a few words\n", 1000), 52, flags=("--comment=#",)),
    "empty_date": Shape(empty_column, 150, flags=("--type=e=date",)),
    "unclosed_everywhere": Shape(unclosed_everywhere, 150, "validate", status=1),
    "unclosed_once": Shape(unclosed_once, 150, "validate", status=1),
    "wide_stats": Shape(wide, 150, "stats"),
    "unused_columns": Shape(plain, 150, flags=(*UNUSED, "--select=vendor,pickup,miles,total")),
    "one_row_groups": Shape(plain, 11, flags=("--row-group-rows=1",)),
}


def race(options: argparse.Namespace) -> None:
    with datasets.make("trips", options.folder, 0.1).open("rb") as file:
        header, rows = file.readline(), file.read()
    source, out = options.folder / "shape.csv", options.folder / "first.parquet"

    def measure(shape: Shape, size: int) -> tuple[float, str]:
        source.write_bytes(shape.make(header, rows, size))
        command = [options.program, shape.command, str(source), "--engine=cpu", *shape.flags]
        if shape.command == "import":
            command += ["-o", str(out)]
        seconds = statistics.median(timed(command, options.runs, out, shape.status).seconds)
        return seconds, f" ({peak_memory(command)})" if options.memory else ""

    for name in options.shapes or SHAPES:
        shape = SHAPES[name]
        for megabytes in (shape.megabytes, GROWTH * shape.megabytes):
            own, own_memory = measure(shape, megabytes * 10**6)
            usual, usual_memory = measure(Shape(plain, megabytes, shape.command), megabytes * 10**6)
            figures = f"{own:.3f} s{own_memory}, {own / usual:.1f} times a plain file's {usual:.3f} s{usual_memory}"
            print(f"{name} {megabytes} MB: {figures}", flush=True)
    source.unlink()
    out.unlink(missing_ok=True)
