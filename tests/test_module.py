"""The Python module."""

import datetime
import gzip
import io
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import csvgpu
import duckdb
import polars
import pyarrow
import pytest
from conftest import PROGRAM
from csvgpu import _options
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
    [error] = csvgpu.validate("bad.csv")["errors"]
    assert (error["line"], error["kind"]) == (3, "too_few_columns")
    assert error.keys() == csvgpu.Fault.__annotations__.keys()


@pytest.mark.parametrize(
    "function",
    [
        csvgpu.read_csv,
        csvgpu.open_csv,
        csvgpu.schema,
        csvgpu.stats,
        lambda path, **options: csvgpu.convert(path, "out.arrow", **options),
    ],
)
def test_each_kind_of_failure_has_its_exception(function):
    with pytest.raises(csvgpu.DataError, match="(?s)^bad.csv, line 3.*\n  hint: ") as caught:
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
    options = {"derive": f"m = n + {2**63 - 149_999}", "row_group_rows": 1000, "chunk_size": "1MB"}
    with pytest.raises(csvgpu.DataError, match="overflow"):
        csvgpu.read_csv("in.csv", **options)
    with pytest.raises(csvgpu.DataError, match="overflow"):
        csvgpu.open_csv("in.csv", infer_rows=10, **options).read_all()
    reader = csvgpu.open_csv("in.csv", infer_rows=10, **options)
    with pytest.raises(duckdb.Error, match="overflow"):
        duckdb.from_arrow(reader).count("*").fetchall()


def test_data_in_memory_is_read_as_a_file_is():
    text = "name,n\né,1\nb,2\n"
    data = [text.encode(), bytearray(text.encode()), memoryview(text.encode()), gzip.compress(text.encode())]
    Path("latin.csv").write_bytes(text.encode("latin-1"))
    with open("latin.csv", encoding="latin-1") as file:
        for source in [*data, io.BytesIO(text.encode()), io.StringIO(text), file]:
            assert csvgpu.read_csv(source).to_pydict() == {"name": ["é", "b"], "n": [1, 2]}
    assert csvgpu.read_csv(io.StringIO(text), encoding="latin-1")["name"][0].as_py() == "é"
    assert csvgpu.validate(io.StringIO("a,b\n1,2\n3\n"))["error_count"] == 1
    with pytest.raises(csvgpu.UsageError, match="alone"):
        csvgpu.read_csv(["good.csv", io.StringIO(text)])


def test_a_file_object_that_fails_leaves_no_output():
    cut = gzip.open(io.BytesIO(gzip.compress(b"a,b\n" + b"1,2\n" * 1_000_000)[:-20]))  # noqa: SIM115
    with pytest.raises(EOFError):
        csvgpu.convert(cut, "out.parquet")
    assert sorted(os.listdir()) == ["bad.csv", "good.csv"]


def test_a_stalled_stdin_neither_delays_a_limit_nor_crashes_python():
    script = "import csvgpu, sys; print(csvgpu.read_csv(sys.stdin.buffer, limit=1).num_rows, flush=True)"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as python:
        python.stdin.write(b"a,b\n" + b"1,2\n" * 100)
        python.stdin.flush()
        assert python.stdout.readline() == b"1\n"
        with pytest.raises(subprocess.TimeoutExpired):
            python.wait(2)
    assert python.returncode == 0


def test_an_open_input_is_not_overwritten():
    with open("good.csv", "rb") as file, pytest.raises(csvgpu.UsageError, match="is an input"):
        csvgpu.convert(file, "good.csv", limit=1)
    with open("bad.csv") as file, pytest.raises(csvgpu.UsageError, match="is an input"):
        csvgpu.read_csv(file, rejects=Path("bad.csv"))
    with tempfile.NamedTemporaryFile(suffix=".csv") as wrapped, pytest.raises(csvgpu.UsageError, match="is an input"):
        csvgpu.convert(wrapped, wrapped.name)


def python_prints(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=True)
    return done.stdout + done.stderr


OPEN_ENDLESS_INPUT = """
import csvgpu, multiprocessing
class Rows:
    has_ended = False
    def read(self, size):
        return b"" if self.has_ended else b"1,2\\n" * (size // 4)
rows = Rows()
reader = csvgpu.open_csv(rows, names=["a", "b"], infer_rows=10, row_group_rows=10_000)
"""


def test_a_forked_process_does_not_keep_the_input_from_ending():
    script = (
        "with multiprocessing.get_context('fork').Pool(1): rows.has_ended = True; print(reader.read_all()['a'][-1])"
    )
    assert python_prints(OPEN_ENDLESS_INPUT + script).startswith("1\n")


def test_python_exits_with_a_reader_left_open():
    assert python_prints(OPEN_ENDLESS_INPUT + "print(reader.read_next_batch().num_rows)") == "10000\n"


def test_each_call_warns_of_what_it_skipped():
    script = "import csvgpu\nfor _ in range(3): csvgpu.convert('bad.csv', 'out.parquet', on_error='skip')"
    assert python_prints(script).count("skipped 1 bad record") == 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sep": ","}, "use delimiter"),
        ({"skip_rows": [2]}, "no list of lines"),
        ({"where": polars.Series([True, False])}, "no mask"),
        ({"schema": pyarrow.schema({"qty": "int8"})}, "pass type="),
        ({"rename": {"qty": "a=b"}}, "no new name"),
    ],
)
def test_options_that_would_be_misread_are_refused(options, words):
    with pytest.raises(csvgpu.UsageError, match=words):
        csvgpu.read_csv("good.csv", **options)


@pytest.mark.parametrize("name", ["keep_default_na", "headers", "quote"])
def test_a_false_that_does_nothing_gets_a_warning(name):
    with pytest.warns(csvgpu.CsvgpuWarning, match=name):
        assert csvgpu.read_csv(b"a,b\n1,2\n", **{name: False}).num_rows == 1


def test_any_collection_gives_several_values():
    for null in [{"-9", "?"}, iter([-9, "?"]), {"a": [-9, "?"]}]:
        table = csvgpu.read_csv(b"a;b\n-9;1\n?;2\n3;3\n", null=null, delimiter=b";", drop=[])
        assert table.to_pydict() == {"a": [None, None, 3], "b": [1, 2, 3]}
    with pytest.raises(csvgpu.UsageError, match="in order"):
        csvgpu.read_csv(b"1,2\n", names={"x", "y"})
    with pytest.raises(csvgpu.UsageError, match="comma"):
        csvgpu.read_csv(b"1,2,3\n", names=["x,y", "z"])


def test_a_path_is_a_folder_if_it_gets_partitions():
    csvgpu.convert(b"k,n\na,1\n", Path("out"), partition_by=["k"])
    assert os.listdir("out") == ["k=a"]


@pytest.mark.filterwarnings("error")
def test_no_setting_hides_a_failure():
    with pytest.raises(csvgpu.DataError):
        csvgpu.read_csv(b"title\n\na,b\n1,2\n3\n4,5\n")
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        with pytest.raises(csvgpu.Error, match="line 3"):
            csvgpu.convert("bad.csv", "out.parquet")
    finally:
        signal.signal(signal.SIGCHLD, before)


def test_folders_globs_and_long_lists_are_read():
    folder = Path("d" * 200, "e" * 200)
    folder.mkdir(parents=True)
    for n in range(3):
        (folder / f"{n}.csv").write_text(f"n,m\n{n},0\n")
    for source in [folder, "d*/**/*.csv", iter(sorted(folder.iterdir()))]:
        assert csvgpu.read_csv(source)["n"].to_pylist() == [0, 1, 2]
    longer_than_a_command_line = [folder / "1.csv"] * (os.sysconf("SC_ARG_MAX") // 400)
    assert csvgpu.read_csv(longer_than_a_command_line).num_rows == len(longer_than_a_command_line)


def test_a_table_stays_in_shared_memory_and_holds_no_descriptor():
    rows = "1,abcdefghijklmnopqrstuvwxyz\n" * 300_000
    Path("in.csv").write_text(f"n,s\n{rows}{rows[: 29 * 777]}2.5,b\n{rows}")
    before = os.listdir("/proc/self/fd"), pyarrow.total_allocated_bytes()
    table = csvgpu.read_csv("in.csv", threads=3)
    assert len(os.listdir("/proc/self/fd")) <= len(before[0]) and pyarrow.total_allocated_bytes() <= before[1]
    table.validate(full=True)
    assert table.num_rows == 600_778 and table["n"].unique().to_pylist() == [1.0, 2.5]


def test_duckdb_and_polars_take_the_reader():
    reader = csvgpu.open_csv("good.csv", null="-")
    assert isinstance(reader, pyarrow.RecordBatchReader)
    assert duckdb.sql("SELECT max(zip), sum(qty) FROM reader").fetchall() == [("10001", 2)]
    assert polars.DataFrame(csvgpu.open_csv("good.csv", null="-"))["qty"].to_list() == [2, None]


class Endless:
    def read(self, size):
        return b"1,2\n" * (size // 4)


def children():
    return Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()


def test_closing_the_reader_ends_the_program():
    before = children()
    options = {"names": ["a", "b"], "header": False, "infer_rows": 10, "row_group_rows": 100}
    with csvgpu.open_csv(Endless(), **options) as reader:
        assert reader.read_next_batch().num_rows == 100
        assert len(children()) == len(before) + 1
    assert children() == before
    with pytest.raises(ValueError, match="closed"):
        reader.read_all()
    csvgpu.open_csv(Endless(), **options)
    assert children() == before


@pytest.mark.parametrize("modules", ["csvgpu", "csvgpu, polars"])
def test_ctrl_c_stops_the_program(modules):
    os.mkfifo("slow.csv")
    script = f"import {modules}; csvgpu.convert('slow.csv', 'out.parquet')"
    with subprocess.Popen([sys.executable, "-c", script]) as python, open("slow.csv", "wb", buffering=0) as pipe:
        python.send_signal(signal.SIGINT)
        assert python.wait(60) == -signal.SIGINT
        with pytest.raises(BrokenPipeError):
            pipe.write(b"a\n")
    assert not Path("out.parquet").exists()


def test_notes_reach_the_caller():
    for function in [csvgpu.read_csv, csvgpu.schema, lambda data: csvgpu.open_csv(data).read_all()]:
        with pytest.warns(csvgpu.CsvgpuNote, match="Sales report") as caught:
            function(b"Sales report\n\na,b\n1,2\n")
        assert [note.filename for note in caught] == [__file__]


def test_a_schema_can_be_changed_and_passed_back():
    schema = csvgpu.schema("good.csv", null="-")
    assert [field["type"] for field in schema["fields"]] == ["string", "integer", "number"]
    assert csvgpu.read_csv("good.csv", schema=schema)["qty"].to_pylist() == [2, None]
    schema["fields"][1]["constraints"] = {"required": True}
    assert csvgpu.validate("good.csv", schema=schema)["counts"] == {"constraint": 1}


def test_stats_are_those_of_the_shaped_table():
    figures = csvgpu.stats("good.csv", derive={"twice": '2 * "unit price"'}, select="twice")
    assert (figures["rows"], figures["columns"][0]["sum"]) == (2, 11.0)


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("import", _options.ConvertOptions),
        ("validate", _options.ValidateOptions),
        ("schema", _options.ReadOptions),
        ("stats", _options.StatsOptions),
    ],
)
def test_each_flag_is_a_typed_option(command, options):
    flags = re.findall(
        r"^ +(?:-., )?--([a-z-]+)", subprocess.check_output([PROGRAM, command, "-h"], text=True), re.MULTILINE
    )
    own = {"output", "report", "quiet", "verbose", "messages", "help", *(["format"] if command != "import" else [])}
    assert {flag.replace("-", "_") for flag in flags} - own == options.__annotations__.keys()
