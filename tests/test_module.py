"""The Python module."""

import datetime
from pathlib import Path

import csvgpu
import pytest
from pyarrow import parquet

pytestmark = pytest.mark.filterwarnings("error::csvgpu.CsvgpuWarning")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("good.csv").write_text("zip,qty,unit price\n00501,2,1.5\n10001,-,4\n")
    Path("bad.csv").write_text("a,b\n1,2\n3\n4,5\n")


def test_options_become_flags():
    table = csvgpu.read_csv(
        Path("good.csv"),
        null=["-", "?"],
        type={"qty": "int8"},
        derive={'a "b"': 'qty * "unit price"'},
        select=["zip", "qty", 'a "b"'],
        where=None,
        trim=False,
        pad_short=True,
    )
    assert table.to_pydict() == {"zip": ["00501", "10001"], "qty": [2, None], 'a "b"': [3.0, None]}
    assert str(table.schema.field("qty").type) == "int8"
    assert csvgpu.read_csv(["good.csv", "good.csv"], header=False, all_strings=True, limit=5).num_rows == 5
    Path("dates.csv").write_text("d\n05/06/2021\n")
    assert csvgpu.read_csv("dates.csv", date_format={"d": "%d/%m/%Y"})["d"].to_pylist() == [datetime.date(2021, 6, 5)]


@pytest.mark.parametrize("name", ["-", "--help", "a b; touch x $(touch x).csv"])
def test_names_are_never_taken_for_flags_or_commands(name):
    Path(name).write_text("a\n1\n")
    assert csvgpu.read_csv(name, source_column="--quiet").column_names == ["a", "--quiet"]
    assert not Path("x").exists()


def test_convert_returns_the_report_and_warns_of_what_it_skipped():
    with pytest.warns(csvgpu.CsvgpuWarning, match="skipped 1 bad record") as caught:
        report = csvgpu.convert("bad.csv", "out.parquet", on_error="skip")
    assert caught[0].filename == __file__
    assert (report["records"], report["counts"]) == (3, {"too_few_columns": 1})
    assert parquet.read_table("out.parquet")["a"].to_pylist() == [1, 4]


def test_validate_returns_the_report_either_way():
    assert csvgpu.validate("good.csv")["valid"]
    [fault] = csvgpu.validate("bad.csv")["errors"]
    assert (fault["line"], fault["kind"]) == (3, "too_few_columns")
    assert fault.keys() == csvgpu.Fault.__annotations__.keys()


@pytest.mark.parametrize(
    "function", [csvgpu.read_csv, lambda path, **options: csvgpu.convert(path, "out.arrow", **options)]
)
def test_each_kind_of_failure_has_its_exception(function):
    with pytest.raises(csvgpu.DataError, match="^bad.csv, line 3") as caught:
        function("bad.csv")
    assert caught.value.report["errors"][0]["line"] == 3
    with pytest.raises(csvgpu.UsageError, match="--delimiter"):
        function("good.csv", delimeter=";")
    with pytest.raises(csvgpu.UsageError, match="empty"):
        function([])
    with pytest.raises(csvgpu.MachineError, match="cannot read missing.csv"):
        function("missing.csv")
    assert not Path("out.arrow").exists()


def test_a_stream_that_ends_early_is_never_returned_as_a_table():
    Path("in.csv").write_text("n,s\n" + "".join(f"{n},{'x' * 60}\n" for n in range(150_000)))
    with pytest.raises(csvgpu.DataError, match="overflow"):
        csvgpu.read_csv("in.csv", derive=f"m = n + {2**63 - 149_999}", row_group_rows=1000)
