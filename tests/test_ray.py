"""`csvgpu.ray`, on a real cluster of three nodes that these tests start on loopback."""

import gzip
import os
import queue
import shutil
import signal
import tempfile
import threading
import time
import warnings
from datetime import date
from pathlib import Path

import csvgpu
import pytest
from conftest import ENGINE
from deltalake import DeltaTable
from pyarrow import dataset, fs, parquet
from ray_cluster import local_cluster

NOBODY = 65534


def watched(step, home):
    """Logs each run of a task's step. When asked, it kills the worker after the work is done and before the worker can
    say so. Or it runs as a user who has no special rights."""

    def run(task, brief, options, *more):
        from csvgpu import _tasks

        with open(home / "log", "a") as log:
            print(os.getpid(), f"gpus={os.environ.get('CUDA_VISIBLE_DEVICES')}", step, options["engine"], file=log)
        user = os.geteuid()
        os.seteuid(65533 if (home / "two-users").exists() else user)
        try:
            result = {"survey": _tasks.survey, "import": _tasks.convert}[step](task, brief, options, *more)
        finally:
            os.seteuid(user)
        if (home / f"kill-after-{step}").exists():
            (home / f"kill-after-{step}").rmdir()
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    return run


@pytest.fixture(scope="module")
def home():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        home.chmod(0o755)
        yield home


@pytest.fixture(scope="module")
def cluster(home, server):
    """The two workers' nodes start only once a conversion is waiting for them."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment().items():
            patch.setenv(name, value)
        patch.setattr("csvgpu._tasks.survey", watched("survey", home))
        patch.setattr("csvgpu._tasks.convert", watched("import", home))
        with local_cluster(home) as add_node:
            import csvgpu.ray

            (home / "first.csv").write_text("a,b\n1,2\n")
            reports = queue.Queue()
            first = threading.Thread(
                target=lambda: reports.put(csvgpu.ray.convert(home / "first.csv", home / "first")), daemon=True
            )
            first.start()
            while first.is_alive() and not list(home.glob(".csvgpu-*")):
                time.sleep(0.05)
            # Ray takes a node's word that it has a GPU.
            add_node(cores=1, gpus=1)
            add_node(cores=1, gpus=0)
            yield reports.get(timeout=120)


@pytest.fixture
def convert(cluster, home, tmp_path, monkeypatch):
    import csvgpu.ray

    monkeypatch.chdir(tmp_path)
    (home / "log").write_text("")

    def convert(inputs, output="out", **options):
        # Unless a test says otherwise, each of its files is a task, and none is large enough to cut.
        size = max(map(os.path.getsize, inputs)) if isinstance(inputs, list) else None
        return csvgpu.ray.convert(inputs, output, **{"threads": 1, "engine": ENGINE, "task_size": size, **options})

    return convert


def runs(home, step):
    return [line for line in (home / "log").read_text().splitlines() if line.split()[2] == step]


def test_a_cluster_that_was_scaled_to_zero_does_the_work_once_it_grows(cluster):
    assert cluster["records"] == 1


def written(**texts):
    for name, text in texts.items():
        Path(f"{name}.csv").write_bytes(gzip.compress(text.encode()) if name == "zipped" else text.encode())
    return [f"{name}.csv" for name in texts]


def outcome(function, folder):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        report = function()
    parts = sorted(Path(folder).iterdir())
    assert len({str(parquet.read_schema(part)) for part in parts}) == 1
    strays = [str(warning.message) for warning in caught if "stays text" in str(warning.message)]
    return parquet.read_table(parts), report, strays


@pytest.mark.parametrize("step", ["survey", "import"])
def test_a_cluster_that_loses_a_worker_gives_the_rows_of_a_single_run(convert, home, step):
    inputs = written(
        first="n,day,code\n" + "".join(f"{n},13/02/2024,{n}\n" for n in range(3000)),
        second="day,n,extra,code\n25/12/2024,0.5,7,#REF!\nshort\n" + "03/04/2024,2,8,9\n" * 20,
        empty="n,day\n",
        zipped="n,day\n" + "".join(f"{n},\n" for n in range(2000)) + "1,2,3\n",
    )
    options = {"on_error": "skip", "type": {"extra": "int8"}, "source_column": "file", "max_file_size": "100kB"}
    options |= {"derive": "r = random() * n", "where": "r > 1 OR extra > 0", "sample": 0.9}
    (home / f"kill-after-{step}").mkdir()
    table, report, strays = outcome(lambda: convert(inputs, **options), "out")
    assert not (home / f"kill-after-{step}").exists()
    assert (table, report, strays) == outcome(lambda: csvgpu.convert(inputs, "single/", **options), "single")
    assert [str(kind) for kind in table.schema.types] == ["double", "date32[day]", "string", "int8", "string", "double"]
    assert table.num_rows > 4000 and report["error_count"] == 2 and len(strays) == 1
    assert not list(Path().glob(".csvgpu-*"))
    assert Path("out/part-00000.parquet").stat().st_mode == Path("single/part-00000.parquet").stat().st_mode


def test_one_input_settles_the_numbers_of_another(convert):
    convert(written(first="a;b\n1,250;x\n2,500;y\n", second="a;b\n12,5;z\n3,25;w\n"))
    assert parquet.read_table("out")["a"].to_pylist() == [1.25, 2.5, 12.5, 3.25]


def test_one_input_does_not_change_the_numbers_of_another(convert):
    inputs = written(first="a;b;ip\n1,5;1;10.100.100.100\n", second="a;b;ip\n1.250;0.5;10.100.100.200\n")
    with pytest.warns(csvgpu.CsvgpuWarning, match="some inputs have decimal commas"):
        convert(inputs)
    expected = {"a": ["1,5", "1.250"], "b": [1.0, 0.5], "ip": ["10.100.100.100", "10.100.100.200"]}
    assert parquet.read_table("out").to_pydict() == expected


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ("a,b,\n1,2,\n", "a,b,\n3,4,\n5,6,kept\n", {"all_strings": True}),
        ("d,n\n01/02/2024,1\n", "d,n\n25/12/2024,2\n", {"type": "d=date"}),
        ("d,n\n01/02/2024,1\n12/25/2024,2\n", "d,n\n25/12/2024,3\n26/12/2024,4\n", {"type": "d=date"}),
        ("p;n\n1.250;1\n", "p;n\n12,5;2\n", {"type": "p=float64"}),
        ("p,n\n$1.50,1\n", "p,n\n€2.50,2\n", {"type": "p=float64"}),
    ],
)
def test_declared_columns_are_read_one_way_in_all_the_inputs(convert, first, second, options):
    inputs, options = written(first=first, second=second), {"on_error": "skip", **options}
    single = outcome(lambda: csvgpu.convert(inputs, "single/", **options), "single")
    assert outcome(lambda: convert(inputs, **options), "out") == single


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        ("v,n\n2.1,1\n", "v,n\n2.10,2\n", ["2.1", "2.10"]),
        ("v;n\n1,5;1\n", "v,n\n1.250,2\n", [1.5, 1.25]),
        ("v,n\n25/03/2024,1\n", "v,n\n3/4/2024,2\n", ["25/03/2024", "3/4/2024"]),
        ("v,n\n25/03/2024,1\n", "v,n\n03/26/2024,2\n", [date(2024, 3, 25), date(2024, 3, 26)]),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_tasks_are_evidence_for_each_other_as_inputs_are(convert, first, second, values):
    convert(written(first=first, second=second))
    assert parquet.read_table("out")["v"].to_pylist() == values


def test_a_shifted_value_is_seen_across_tasks(convert):
    with pytest.raises(csvgpu.DataError, match="first.csv, line 3"):
        convert(written(first="n,v\n1,a\n2,b,\n3,c\n", second="n,v\n4,\n5,d\n"))


def test_tasks_know_which_folders_give_columns(convert):
    for key in [1, 2]:
        Path(f"top=0/k={key}").mkdir(parents=True)
        Path(f"top=0/k={key}/a.csv").write_text("n\n7\n")
    convert("top=0", task_size=4)
    assert parquet.read_table("out").to_pydict() == {"n": [7, 7], "k": [1, 2]}


def test_a_failure_leaves_no_output(convert):
    good, bad, other = written(good="a,b\n1,2\n", bad="a,b\n1,2\n3,4\n5\n", other="c,d\n1,2\n3,4\n")
    with pytest.raises(csvgpu.DataError, match="shares none"):
        convert([good, other])
    with pytest.raises(csvgpu.DataError, match="bad.csv, line 4") as caught:
        convert([good, bad])
    assert caught.value.report["counts"] == {"too_few_columns": 1}
    keyed = Path("keyed.json")
    keyed.write_text('{"primaryKey": "a", "fields": [{"name": "a"}, {"name": "b"}]}')
    for inputs, options, words in [
        ([good], {"where": "c > 0"}, "no column"),
        ([good], {"timezone": "UTC", "dst": "in-order"}, "cluster"),
        ([good], {"limit": 1}, "cluster"),
        ([good], {"sort_by": "a"}, "cluster"),
        ([good], {"dedupe_rows": True}, "cluster"),
        (b"a\n1\n", {}, "cluster"),
        ([good], {"format": "csv"}, "not text"),
        ([good], {"unique": ["a"]}, "cluster"),
        ([good], {"schema": keyed}, "cluster"),
    ]:
        with pytest.raises(csvgpu.UsageError, match=words):
            convert(inputs, **options)
    assert sorted(os.listdir()) == ["bad.csv", "good.csv", "keyed.json", "other.csv"]
    convert(good)
    with pytest.raises(csvgpu.UsageError, match="already holds a dataset"):
        convert(good)


def test_small_files_share_tasks_and_leave_the_gpu_alone(convert, home):
    Path("in").mkdir()
    for n in range(40):
        Path(f"in/{n:02} é.csv").write_text(f"n,m\n{n},{n / 2 if n == 33 else n}\n")
    Path("in/notes.md").touch()
    with pytest.warns(csvgpu.CsvgpuNote, match="skipped 1 file"):
        convert("in", task_size="170kB", engine="auto", source_column="file")
    assert parquet.read_table("out") == csvgpu.read_csv("in/*.csv", source_column="file")
    tasks = runs(home, "import")
    assert len(tasks) == 4 and all(" gpus=0 " not in run and run.endswith(" cpu") for run in tasks)


def test_tasks_that_use_a_gpu_get_one_and_a_fresh_worker(convert, home):
    # One thread is slow enough for a GPU to pay on a file of this size.
    Path("large.csv").write_bytes(b"a,b\n1,2\n" + b"123456789,987654321\n" * 3_000_000)
    for output in ["one", "two"]:
        convert("large.csv", output, engine="auto", task_size="1GB", where="a = 1")
    first, second = runs(home, "import")
    assert " gpus=0 " in first and first.split()[0] != second.split()[0]
    assert all(" gpus=0 " not in run for run in runs(home, "survey"))


def numbered(line):
    return "".join(line(n) for n in range(3000))


def quoted_lines(n):
    return f'{n},"first\r\n{n},""second""\r\n"\r\n' + "\r\n" * (n % 7 == 0)


def spoiled(n):
    return {1700: "short\n", 2000: "n,s\n", 2500: "oops,x\n", 2900: "1,2,3\n"}.get(n, f"{n},x\n")


ROWS = "".join(f"{n},x\n" for n in range(3000))


@pytest.mark.parametrize(
    ("text", "options", "tasks"),
    [
        (
            "\ufeffTitle\r\n\r\nn,s\r\n" + numbered(quoted_lines) + "(3000 rows)\r\n",
            {"derive": "r = random()", "skip_footer": 1},
            3,
        ),
        ("n,s\n" + numbered(spoiled), {"on_error": "skip", "sample": 0.5}, 3),
        ("n,s\n" + ROWS + ",\n" * 9000, {"on_error": "skip", "derive": f"m = n + {2**63 - 2998}"}, 3),
        ("n\n" + numbered(lambda n: f"{n}\n\n"), {}, 3),
        # What looks like rows is inside one field, so the cuts are wrong.
        (f'n,s\n1,a\n2,"{ROWS}"\n3,b\n', {}, 1),
    ],
    ids=["quotes", "errors", "footer", "one column", "wrong cut"],
)
def test_a_large_file_is_cut_only_where_that_is_exact(convert, home, text, options, tasks):
    inputs = written(large=text)
    table, report, said = outcome(lambda: convert(inputs, task_size=len(text) * 2 // 5, **options), "out")
    assert len(runs(home, "import")) == tasks
    # A task cannot know that the table has one input, so it always names its own.
    said = [warning.replace("(large.csv, line", "(line") for warning in said]
    assert (table, report, said) == outcome(lambda: csvgpu.convert(inputs, "single/", **options), "single")


def test_an_error_in_a_slice_has_its_line_in_the_file(convert):
    with pytest.raises(csvgpu.DataError, match="large.csv, line 1702"):
        convert(written(large="n,s\n" + numbered(spoiled)), task_size=8000)


def rows_of(folder, files=None):
    return dataset.dataset(folder, filesystem=files, partitioning="hive").to_table().to_pylist()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_loads_give_the_dataset_that_single_runs_would(convert):
    a, b, c, d = written(
        a="day,n,s\n2023-01-01,1,x\n2024-01-01,2,y\n2024-02-01,3,z\n",
        b="day,n,s\n2024-03-01,4.5,w\n2025-01-01,5,v\n2025-01-02,6,u\n",
        c="day,n\n2024-04-01,7\n2024-04-02,8\n2026-01-01,9\n",
        d="n,day,s,new\n10,2025-05-05,11,true\n",
    )
    Path("e.csv").write_text("day,n,s\n2025-06-06,$12,t\n")
    year = {"derive": "y = year(day)"}
    for inputs, options in [
        ([a, b], {"partition_by": "y"}),
        ([c, d], {"mode": "append", "add_columns": True}),
        (["e.csv"], {"batch": "late", "set": "n = CAST(substr(n, 2) AS float64)"}),
        ([a, c], {"mode": "replace-partitions", "where": "n > 7", "forget_options": True}),
    ]:
        assert convert(inputs, **year, **options) == csvgpu.convert(inputs, "single/", **year, **options)
        assert rows_of("out") == rows_of("single")

    before = sorted(Path("out").rglob("*"))
    with pytest.raises(csvgpu.DataError, match="e.csv, line 2"):
        convert([a, "e.csv"], batch="bad", forget_options=True, **year)
    with pytest.raises(csvgpu.UsageError, match="more than 2 partitions"):
        convert([a, b], batch="wide", forget_options=True, max_partitions=2, **year)
    assert sorted(Path("out").rglob("*")) == before and not list(Path().glob(".csvgpu-*"))


def test_an_append_is_known_again_with_or_without_the_cluster(convert):
    inputs = written(large="n,s\n" + ROWS, small="n,s\n1,y\n")
    convert(inputs, mode="append", task_size=8000)
    for again in [convert, lambda inputs, **options: csvgpu.convert(inputs[::-1], "out", **options)]:
        with pytest.warns(csvgpu.CsvgpuWarning, match="already has these inputs"):
            assert again(inputs, mode="append")["records"] == 0
    assert parquet.read_table("out").num_rows == 3001


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("first", ["create", "append"])
def test_nightly_loads_record_what_single_runs_would(convert, first):
    def recorded(folder):
        return [{**load, "time": None} for load in csvgpu.history(folder)]

    os.mkdir("land")
    large = "n;v\n" + "".join(f"{n};1.250,5\n" for n in range(3000))
    for files, options in [
        ({"large": large, "small": "n;v\n-1;-9\n"}, {"mode": first, "null": "-9"}),
        ({"copy": large, "new": "n;v\n-2;1.250\n-3;-9\n"}, {"mode": "append"}),
        ({"large": large + "-4;2,5\n", "small": "n;v\n-5;7\n"}, {"mode": "append", "on_changed": "append"}),
    ]:
        for name, text in files.items():
            Path(f"land/{name}.csv").write_text(text)
        assert convert("land", task_size=8000, **options) == csvgpu.convert("land", "single/", **options)
        assert rows_of("out") == rows_of("single") and recorded("out") == recorded("single")
    assert [row["v"] for row in rows_of("out")[3000:]] == [None, 1250, None, 2.5, 7]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_dropped_columns_stay_out_of_later_loads(convert):
    os.mkdir("land")
    for name, text, options in [
        ("1", "n,secret\n1,a\n", {"drop": "secret", "derive": {"k": "concat(secret, '')"}}),
        ("2", "n,secret,note\n2,1.10,x\n", {"drop": "note", "add_columns": True}),
        ("3", "n,secret\n3,c\n", {"add_columns": True}),
    ]:
        Path(f"land/{name}.csv").write_text(text)
        convert("land", mode="append", **options)
    assert rows_of("out") == [{"n": 1, "k": "a"}, {"n": 2, "k": "1.10"}, {"n": 3, "k": "c"}]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_delta_table_gets_the_rows_that_single_runs_would_give_it(convert):
    def stored(folder):
        return DeltaTable(folder).to_pyarrow_table().sort_by("n")

    os.mkdir("land")
    large = "n,v,u,later\n" + "".join(f"{n % 2000},{n},7,\n" for n in range(3000))
    for files, options in [
        (
            {"a": large, "b": "n,v,u,later\n5,-1,7,\n-1,0,7,\n"},
            {"format": "delta", "upsert": "n", "type": {"u": "uint8"}},
        ),
        ({"c": "n,v,u,later\n6,2.5,200,2024-01-31\n"}, {"type": {"v": "float64"}}),
        ({"b": "n,v,u,later\n7,-3,7,\n"}, {"on_changed": "replace"}),
    ]:
        for name, text in files.items():
            Path(f"land/{name}.csv").write_text(text)
        options |= {"mode": "append", "source_column": "file"}
        assert convert("land", task_size=8000, **options) == csvgpu.convert("land", "single/", **options)
        assert stored("out") == stored("single")
    assert stored("out").select(["n", "v"]).slice(4, 3).to_pydict() == {"n": [4, 6, 7], "v": [2004, 2.5, -3]}
    assert csvgpu.compact("out")["parts_added"] == 1 and stored("out") == stored("single")


def test_the_folders_name_gives_the_format(convert):
    convert(written(a="n,s\n1,x\n"), "out.arrow")
    assert sorted(os.listdir("out.arrow")) == ["part-00000.arrow", "part-load.record-00001.arrow"]


def test_an_option_that_one_task_would_use_up_is_refused(convert):
    for null in [iter(["-9"]), {"n": iter(["-9"])}]:
        with pytest.raises(csvgpu.UsageError, match="iterator"):
            convert(written(a="n,s\n-9,x\n"), null=null)


def test_a_table_with_no_rows_has_one_part(convert):
    convert(written(a="n,s\n1,x\n", b="n,s\n2,y\n"), where="n > 2")
    assert sorted(os.listdir("out")) == ["part-00000.parquet", "part-load.record-00001.parquet"]
    assert parquet.read_table("out").column_names == ["n", "s"]


def test_inputs_and_datasets_may_be_in_a_bucket(convert, server):
    for name, text in [("a", "k,n\nx,1\ny,2\n"), ("b", "k,n\nx,3\n"), ("bad/c", "k,n\nx,4\ny\n")]:
        with server.files.open_output_stream(f"lake/raw/{name}.csv") as stream:
            stream.write(text.encode())
    options = {"output": "s3://lake/tables/t", "task_size": 1}
    convert("s3://lake/raw/*.csv", partition_by="k", **options)
    convert("s3://lake/raw/b.csv", batch="again", **options)
    with pytest.raises(csvgpu.DataError):
        convert("s3://lake/raw/", mode="replace", **options)
    assert [(row["k"], row["n"]) for row in rows_of("lake/tables/t", server.files)] == [
        ("x", 1),
        ("x", 3),
        ("x", 3),
        ("y", 2),
    ]
    objects = server.files.get_file_info(fs.FileSelector("lake/tables", recursive=True))
    assert sum(info.is_file for info in objects) == 4 + 2


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run as two users")
def test_workers_may_be_another_user(convert, home):
    folder = home / "two-users"
    folder.mkdir()
    shutil.chown(folder, NOBODY)
    try:
        os.chdir(folder)
        inputs = written(a="k,n\nx,1\n", b="k,n\ny,2\n")
        os.seteuid(NOBODY)
        convert(inputs, partition_by="k")
        os.seteuid(0)
        assert rows_of("out") == [{"k": "x", "n": 1}, {"k": "y", "n": 2}]
        assert {(path.stat().st_uid, path.stat().st_mode & 0o002) for path in Path("out").rglob("*")} == {(NOBODY, 0)}
        assert sorted(os.listdir()) == ["a.csv", "b.csv", "out"]
    finally:
        os.seteuid(0)
        shutil.rmtree(folder)
