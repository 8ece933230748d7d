"""A Delta table that tests load, and read back through other programs."""

import datetime
import json
import os
import subprocess
import sys
from decimal import Decimal

import polars
import pyarrow
from deltalake import (
    QueryBuilder,
    write_deltalake,
)
from places import delta_table


class Lake:
    """One table, and the folder that it is loaded from."""

    def __init__(self, place, engine="cpu"):
        self.place, self.engine, self.files = place, engine, 0
        self.url, self.settings = place.location("lake")

    def run(self, *flags, **options):
        return self.place.run("import", "@/land/", "-o", "@/lake/", *flags, engine=self.engine, **options)

    def load(self, text, *flags, name=None, **options):
        self.files += 1
        self.place.put(f"land/{name or self.files}.csv", text.encode())
        has_mode = any(flag.startswith(("--mode", "--batch")) for flag in flags)
        return self.run("--format=delta", *flags, *["--mode=append"] * (not has_mode), **options)

    def load_alone(self, text, *flags, **options):
        for key in self.place.keys("land/"):
            self.place.remove(f"land/{key}")
        return self.load(text, *flags, **options)

    def refuses(self, text, *flags, status=2, saying):
        """A failed run leaves every file as it was."""
        before = self.place.keys("lake/")
        assert saying in self.load(text, *flags, name="refused", status=status)
        assert self.place.keys("lake/") == before
        self.place.remove("land/refused.csv")

    def write(self, columns, **options):
        write_deltalake(
            self.url, pyarrow.table(columns), storage_options=self.settings, **{"mode": "append", **options}
        )

    def table(self, **options):
        return delta_table(self.place, **options)

    def rows(self, *columns, **options):
        table = self.table(**options).to_pyarrow_table(columns=list(columns) or None)
        return sorted((tuple(row.values()) for row in table.to_pylist()), key=repr)

    def sql(self, query):
        return pyarrow.table(QueryBuilder().register("t", self.table()).execute(query).read_all())

    def parts(self):
        return set(self.table().file_uris())

    def actions(self, version=None):
        version = self.table().version() if version is None else version
        with open(f"{self.url}/_delta_log/{version:020}.json") as file:
            return [json.loads(line) for line in file]

    def commit(self, *actions):
        """As an engine would that has a feature which `deltalake` lacks."""
        version = len([name for name in os.listdir(f"{self.url}/_delta_log") if name.endswith(".json")])
        with open(f"{self.url}/_delta_log/{version:020}.json", "w") as file:
            file.writelines(json.dumps(action) + "\n" for action in actions)

    def first(self, kind):
        return next(action[kind] for action in self.actions(0) if kind in action)


def clickhouse(lake, query="SELECT * FROM t"):
    """It reads only below the folder that it starts in."""
    query = query.replace("FROM t", f"FROM deltaLakeLocal('{lake.url}')")
    script = "import chdb, sys; sys.stdout.buffer.write(chdb.query(sys.argv[1], 'Arrow').bytes())"
    return pyarrow.ipc.open_file(
        subprocess.check_output([sys.executable, "-c", script, query], cwd=lake.url)
    ).read_all()


def numbered(numbers, value):
    return "id,v\n" + "".join(f"{n},{value}\n" for n in numbers)


UTC = datetime.UTC
MOMENT = datetime.datetime(2024, 1, 31, 10, 0, 0, 123456)
# Each column's type, two values as text, the type that it is stored in, and the values.
COLUMNS = {
    "b": ("bool", ["false", "true"], pyarrow.bool_(), [False, True]),
    "i8": ("int8", ["-128", "127"], pyarrow.int8(), [-128, 127]),
    "i16": ("int16", ["-32768", "5"], pyarrow.int16(), [-32768, 5]),
    "i32": ("int32", ["-7", "2147483647"], pyarrow.int32(), [-7, 2**31 - 1]),
    "i64": ("int64", [str(-(2**63)), str(2**63 - 1)], pyarrow.int64(), [-(2**63), 2**63 - 1]),
    "u8": ("uint8", ["0", "255"], pyarrow.int16(), [0, 255]),
    "u16": ("uint16", ["0", "65535"], pyarrow.int32(), [0, 65535]),
    "u32": ("uint32", ["0", "4294967295"], pyarrow.int64(), [0, 2**32 - 1]),
    "u64": ("uint64", ["0", str(2**64 - 1)], pyarrow.decimal128(20, 0), [0, Decimal(2**64 - 1)]),
    "f32": ("float32", ["-0.5", "0.75"], pyarrow.float32(), [-0.5, 0.75]),
    "f64": ("float64", ["-1e300", "0.1"], pyarrow.float64(), [-1e300, 0.1]),
    "small": ("decimal(5,2)", ["-1.25", "999.99"], pyarrow.decimal128(5, 2), [Decimal("-1.25"), Decimal("999.99")]),
    "large": (
        "decimal(30,2)",
        ["-0.01", "9" * 20 + ".01"],
        pyarrow.decimal128(30, 2),
        [Decimal("-0.01"), Decimal("9" * 20 + ".01")],
    ),
    "day": (
        "date",
        ["1969-12-31", "2024-02-29"],
        pyarrow.date32(),
        [datetime.date(1969, 12, 31), datetime.date(2024, 2, 29)],
    ),
    "local": (
        "timestamp",
        ["1969-12-31 23:59:59.999999", str(MOMENT)],
        pyarrow.timestamp("us"),
        [datetime.datetime(1969, 12, 31, 23, 59, 59, 999999), MOMENT],
    ),
    "zoned": (
        "timestamptz",
        ["2000-01-01 00:00Z", f"{MOMENT}Z"],
        pyarrow.timestamp("us", "UTC"),
        [datetime.datetime(2000, 1, 1, tzinfo=UTC), MOMENT.replace(tzinfo=UTC)],
    ),
    "ms": (
        "timestamp_ms",
        ["2000-01-01 00:00", "2024-01-31 10:00:00.123"],
        pyarrow.timestamp("us"),
        [datetime.datetime(2000, 1, 1), MOMENT.replace(microsecond=123000)],
    ),
    "s": ("string", ["a\\b'", "é" * 100 + "😀"], pyarrow.string(), ["a\\b'", "é" * 100 + "😀"]),
}
TYPES = [f"--type={name}={kind}" for name, (kind, *_) in COLUMNS.items()]


def every_type(*rows):
    """Rows 0 and 1 have values, and row 2 has nulls."""
    lines = [[str(row), *([*texts, ""][row] for _, texts, *_ in COLUMNS.values())] for row in rows]
    return "".join(",".join(line) + "\n" for line in [["n", *COLUMNS], *lines])


def assert_has_every_type(lake, readers=("deltalake", "polars", "clickhouse")):
    expected = {name: [*values, None] for name, (*_, values) in COLUMNS.items()}
    table = lake.table().to_pyarrow_table()
    assert {name: table[name].type for name in COLUMNS} == {name: column[2] for name, column in COLUMNS.items()}
    for reader in readers:
        found = {
            "deltalake": lambda: table,
            "polars": lambda: polars.read_delta(lake.url).to_arrow(),
            "clickhouse": lambda: clickhouse(lake),
        }[reader]()
        found = found.sort_by("n").select(table.column_names).cast(table.schema).drop_columns("n")
        assert found.to_pydict() == expected, reader
