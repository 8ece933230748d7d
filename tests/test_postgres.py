"""PostgreSQL loads our CSV and TSV, and has the values that the input had."""

import json
import subprocess

import postgres
import pytest
from conftest import PROGRAM

INPUT = """\
s;x;n;price;day;at;ok
"a, ""b""\tc";0,1;9223372036854775807;1.234,50;31.01.2024;2024-01-31T08:30:00.25+01:00;TRUE
"two
\\.x";1e-320;-1;-0,05;01.12.1800;1969-12-31T23:59:59Z;false
"";-inf;;;;;
;NaN;;;;;
" \\N é";;;;;;
"""
NULLS = dict.fromkeys(["s", "x", "n", "price", "day", "at", "ok"])


@pytest.fixture(scope="module")
def psql():
    with postgres.serving() as environment:

        def psql(*commands, data=b""):
            words = ["psql", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1"]
            return subprocess.check_output(
                words + [f"--command={each}" for each in commands], input=data, env=environment
            )

        yield psql


def loaded(psql, columns, text, kind, *flags):
    data = subprocess.check_output([PROGRAM, "import", "-q", f"--format={kind}", *flags], input=text.encode())
    delimiter = "E'\\t'" if kind == "tsv" else "','"
    copy = f"COPY t FROM STDIN (FORMAT csv, HEADER, DELIMITER {delimiter})"
    return json.loads(psql(f"CREATE TEMP TABLE t ({columns})", copy, "SELECT json_agg(t) FROM t", data=data))


@pytest.mark.parametrize("kind", ["csv", "tsv"])
def test_every_type_arrives_whole(psql, kind):
    columns = "s text, x float8, n bigint, price numeric, day date, at timestamptz, ok bool"
    first = ['a, "b"\tc', 0.1, 2**63 - 1, 1234.5, "2024-01-31", "2024-01-31T07:30:00.25+00:00", True]
    second = ["two\n\\.x", 1e-320, -1, -0.05, "1800-12-01", "1969-12-31T23:59:59+00:00", False]
    assert loaded(psql, columns, INPUT, kind, "--type=price=decimal(8,2)") == [
        dict(zip(NULLS, first, strict=True)),
        dict(zip(NULLS, second, strict=True)),
        NULLS | {"s": "", "x": "-Infinity"},
        NULLS | {"x": "NaN"},
        NULLS | {"s": " \\N é"},
    ]


def test_no_value_of_one_column_ends_the_data_early(psql):
    rows = loaded(psql, "s text", 's\n\\.\n\n""\nlast\n', "csv", "--header", "--escape=none")
    assert [row["s"] for row in rows] == ["\\.", None, "", "last"]
