"""`csvgpu.ray`, on a real cluster that these tests start on loopback."""

import gzip
import os
import warnings
from pathlib import Path

import csvgpu
import pytest
from conftest import ENGINE, PROGRAM
from pyarrow import parquet

# When asked, it kills the Ray worker that ran it, after the work is done and before the worker can say so.
WRAPPER = """#!/bin/sh
'{program}' "$@" || exit
if rmdir '{home}'/kill-after-"$1" 2>/dev/null; then kill -KILL $PPID; fi
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("ray")
    (home / "csvgpu").write_text(WRAPPER.format(program=PROGRAM, home=home))
    (home / "csvgpu").chmod(0o755)
    # Without this file, Ray asks cloud providers' metadata addresses where it is, even with its statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("CSVGPU_PROGRAM", str(home / "csvgpu"))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # On any system, this keeps Ray to loopback.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        import ray

        ray.init(
            "local", num_cpus=2, num_gpus=int(ENGINE == "gpu"), include_dashboard=False, object_store_memory=100 << 20
        )
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        yield home
        ray.shutdown()


@pytest.fixture
def convert(home, tmp_path, monkeypatch):
    import csvgpu.ray

    monkeypatch.chdir(tmp_path)
    return lambda inputs, **options: csvgpu.ray.convert(inputs, "out", threads=1, engine=ENGINE, **options)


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
        first="n,day,code\n" + "".join(f"{n},01/02/2024,{n}\n" for n in range(3000)),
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


def test_one_input_settles_the_numbers_of_another(convert):
    convert(written(first="a;b\n1,250;x\n2,500;y\n", second="a;b\n12,5;z\n3,25;w\n"))
    assert parquet.read_table("out")["a"].to_pylist() == [1.25, 2.5, 12.5, 3.25]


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


def test_a_failure_leaves_no_output(convert):
    good, bad, other = written(good="a,b\n1,2\n", bad="a,b\n1,2\n3,4\n5\n", other="a;b\n1;2\n")
    with pytest.raises(csvgpu.DataError, match="bad.csv, line 4") as caught:
        convert([good, bad])
    assert caught.value.report["counts"] == {"too_few_columns": 1}
    keyed = Path("keyed.json")
    keyed.write_text('{"primaryKey": "a", "fields": [{"name": "a"}, {"name": "b"}]}')
    for inputs, options, words in [
        ([good], {"where": "c > 0"}, "no column"),
        ([good, other], {}, "--decimal-comma"),
        ([good], {"limit": 1}, "cluster"),
        ([good], {"sort_by": "a"}, "cluster"),
        ([good], {"dedupe_rows": True}, "cluster"),
        ([good], {"partition_by": "a"}, "cluster"),
        (["s3://lake/a.csv"], {}, "cluster"),
        ([good], {"unique": ["a"]}, "cluster"),
        ([good], {"schema": keyed}, "cluster"),
    ]:
        with pytest.raises(csvgpu.UsageError, match=words):
            convert(inputs, **options)
    assert sorted(os.listdir()) == ["bad.csv", "good.csv", "keyed.json", "other.csv"]
    convert(good)
    with pytest.raises(csvgpu.UsageError, match="not an empty folder"):
        convert(good)
