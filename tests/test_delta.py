"""A Delta table's types and rows, as `deltalake`, Polars and ClickHouse read them."""

import datetime
import gzip
import math
import os
from decimal import Decimal
from pathlib import Path

import csvgpu
import polars
import pyarrow
import pytest
from deltalake import (
    DeltaTable,
)
from lakes import COLUMNS, MOMENT, TYPES, assert_has_every_type, clickhouse, every_type, numbered


def test_every_type_is_read_back_and_outlasts_each_kind_of_rewriting(lake):
    lake.load(every_type(0, 1, 2), *TYPES)
    assert_has_every_type(lake)
    lake.load(every_type(1), "--upsert=n")
    assert_has_every_type(lake)
    assert "merged 2 parts into 1" in lake.place.run("compact", "@/lake/", engine=None)
    assert_has_every_type(lake)


def test_each_type_can_be_the_key_of_an_upsert(lake):
    lake.load(every_type(0, 1), *TYPES)
    for row, name in enumerate(COLUMNS):
        lake.load_alone(every_type(row % 2) + "\n" * (row + 1), f"--upsert={name}")
        assert lake.rows("n") == [(0,), (1,)], name
    assert lake.table().version() == len(COLUMNS)


def test_each_type_but_floats_can_name_a_partition(disk):
    keys = [name for name in COLUMNS if name not in ("f32", "f64")]
    disk.load(every_type(0, 1, 2), *TYPES, "--partition-by=" + ",".join(keys))
    # ClickHouse misreads a partition's decimal of over 63 bits.
    assert_has_every_type(disk, ["deltalake", "polars"])
    disk.table().optimize.compact()
    disk.load_alone(every_type(2, 1), "--mode=replace-partitions")
    assert_has_every_type(disk, ["deltalake"])


def test_statistics_prune_just_the_parts_that_cannot_match(lake):
    for row in range(3):
        lake.load(every_type(row), *TYPES)
    dataset = lake.table().to_pyarrow_dataset()
    for name, (_, _, kind, values) in COLUMNS.items():
        for row, value in enumerate(values):
            is_equal = pyarrow.compute.field(name) == pyarrow.scalar(value, kind)
            assert dataset.to_table(filter=is_equal)["n"].to_pylist() == [row], name
            assert name == "b" or len(list(dataset.get_fragments(is_equal))) == 1, name
            assert polars.scan_delta(lake.url).filter(polars.col(name) == value).collect()["n"].to_list() == [row], name
        assert lake.sql(f'SELECT n FROM t WHERE "{name}" IS NULL')["n"].to_pylist() == [2]
    assert lake.sql(f"SELECT n FROM t WHERE local >= '{MOMENT}'")["n"].to_pylist() == [1]
    assert clickhouse(lake, "SELECT n FROM t WHERE i32 > 0 AND day = '2024-02-29'")["n"].to_pylist() == [1]


def test_values_that_statistics_cannot_hold_are_never_pruned(disk):
    for row in ["1,nan,0001-01-01", "2,inf,9999-12-31 23:59:59.999999", "3,1.5,2024-01-01"]:
        disk.load(f"n,x,at\n{row}\n0,2.5,2024-01-02\n", "--type=x=float64", "--type=at=timestamp")
    assert sorted(disk.sql("SELECT n FROM t WHERE x > 5")["n"].to_pylist()) == [1, 2]
    assert sorted(polars.scan_delta(disk.url).filter(polars.col("x") > 5).collect()["n"]) == [1, 2]
    assert disk.table().to_pyarrow_table(filters=[("x", "=", math.inf)])["n"].to_pylist() == [2]
    is_far = ~polars.col("at").is_between(datetime.datetime(2, 1, 1), datetime.datetime(9999, 12, 31))
    assert sorted(polars.scan_delta(disk.url).filter(is_far).collect()["n"]) == [1, 2]


ODD = ["a b", "a/b", "100%", "%20", "a=b", "é😀", "null", "..", "a+b", "x:y", "#?&", "'", '"', "a\\b", " ", "a\nb"]


def test_odd_partition_values_are_the_same_to_both_writers(anywhere):
    def text(values, n):
        return "n,k\n" + "".join(f'{n},"' + value.replace('"', '""') + '"\n' for value in values) + f"{n},\n"

    anywhere.load(text(ODD, 1), "--partition-by=k")
    expected = sorted(((1, value) for value in [*ODD, None]), key=repr)
    assert anywhere.rows() == expected
    assert sorted(polars.read_delta(anywhere.url, storage_options=anywhere.settings).rows(), key=repr) == expected
    anywhere.write({"n": [2] * len(ODD), "k": ODD})
    anywhere.place.run("compact", "@/lake/", engine=None)
    assert len(anywhere.parts()) == len(expected) and len(anywhere.rows()) == 2 * len(ODD) + 1
    anywhere.write({"n": [2] * len(ODD), "k": ODD})
    anywhere.load_alone(text(ODD, 3), "--mode=replace-partitions")
    assert anywhere.rows() == [(3, value) for _, value in expected]


@pytest.mark.parametrize(
    ("text", "saying", "flag"),
    [
        ("t\n10:00:00\n", "time of day", "--type=t=string"),
        ("t\n2024-01-31 10:00:00.123456789\n", "nanoseconds", "--timestamp-unit=us"),
        ("Order ID\n1\n", "Spark refuses the name", "--clean-names"),
        ("id,ID\n1,2\n", "for one name", "--rename=ID=other"),
    ],
)
def test_what_delta_lacks_is_refused_with_a_flag_that_helps(lake, text, saying, flag):
    lake.refuses(text, saying=saying)
    assert flag.split("=")[0] in lake.load(text, status=2) and not os.path.exists(lake.url)
    lake.run("--format=delta", flag)
    assert len(lake.rows()) == 1


def test_each_mode_is_one_version_and_the_earlier_ones_stay(anywhere):
    runs = [
        ("a,1\nb,2", ["--mode=create", "--partition-by=k"], "a1 b2"),
        ("a,3", ["--mode=append"], "a1 a3 b2"),
        ("b,4", ["--batch=x/y"], "a1 a3 b2 b4"),
        ("c,5", ["--batch=x/y"], "a1 a3 b2 c5"),
        ("a,6", ["--mode=replace-partitions"], "a6 b2 c5"),
        ("z,7", ["--mode=replace"], "z7"),
    ]
    for rows, flags, _ in runs:
        anywhere.load_alone(f"k,n\n{rows}\n", *flags)
    for version, (*_, expected) in enumerate(runs):
        assert " ".join(f"{k}{n}" for k, n in anywhere.rows("k", "n", version=version)) == expected
    assert anywhere.table().metadata().partition_columns == []
    anywhere.refuses("k,n\nq,8\n", "--mode=create", saying="already holds a Delta table")
    anywhere.refuses("k,n\nq,x\n", status=1, saying="as in the dataset")
    assert "holds a Delta table" in anywhere.run("--mode=append", "--format=parquet", status=2)
    before = anywhere.place.keys("lake/")
    assert "nothing was added" in anywhere.run("--mode=append")
    assert "would load" in anywhere.load("k,n\nq,8\n", "--dry-run", "--upsert=k")
    assert anywhere.place.keys("lake/") == before


def test_a_new_column_is_null_in_the_old_rows_for_every_reader(disk):
    disk.load("n\n1\n")
    disk.refuses("n,at\n2,2024-01-31 10:00\n", status=1, saying="--add-columns")
    assert "timestampNtz" in disk.load("n,at\n2,2024-01-31 10:00\n", "--add-columns")
    expected = [(1, None), (2, datetime.datetime(2024, 1, 31, 10))]
    assert disk.rows() == expected == sorted(polars.read_delta(disk.url).rows())
    assert set(disk.table().protocol().writer_features) == {"appendOnly", "invariants", "timestampNtz"}


def test_a_table_with_no_rows_has_its_columns(disk):
    disk.load("n,k\n1,a\n", "--where=n > 1", "--partition-by=k")
    assert disk.table().to_pyarrow_table().column_names == ["n", "k"] and not disk.parts()


def test_an_upsert_neither_reads_nor_rewrites_the_parts_that_lack_its_keys(lake):
    parts = []
    for start in range(0, 500, 100):
        lake.load(numbered(range(start, start + 100, 2), "old"), "--row-group-rows=20")
        parts += lake.parts() - set(parts)
    os.rename(parts[2], lake.place.folder / "aside")
    said = lake.load(
        numbered([4], "first") + numbered([4, 101, 498, 1000], "new").removeprefix("id,v\n"), "--upsert=id"
    )
    os.rename(lake.place.folder / "aside", parts[2])
    assert "replaces 2 stored rows, in 2 parts" in said and "1 duplicate dropped" in said
    assert set(parts) - lake.parts() == {parts[0], parts[4]}
    assert dict(lake.rows()) == dict.fromkeys(range(0, 500, 2), "old") | dict.fromkeys([4, 101, 498, 1000], "new")
    assert len(lake.rows()) == 252 and csvgpu.history(lake.url)[-1]["replaced"] == 2


def test_an_upsert_is_remembered_and_moves_rows_between_partitions(anywhere):
    anywhere.load("a,b,k\n1,x,p\n1,y,p\n2,x,q\n", "--upsert=a,b", "--partition-by=k", name="now")
    anywhere.load("a,b,k\n1,x,q\n2,x,r\n", "--on-changed=append", name="now")
    assert anywhere.rows() == [(1, "x", "q"), (1, "y", "p"), (2, "x", "r")]
    anywhere.load("a,b,k\n1,x,p\n1,y,p\n2,x,q\n", "--on-changed=append", name="now")
    assert anywhere.rows() == [(1, "x", "p"), (1, "y", "p"), (2, "x", "q")]
    anywhere.load("a,b,k\n2,z,q\n2,z,s\n", "--upsert=a,k")
    assert anywhere.rows("a", "b", "k")[2:] == [(2, "z", "q"), (2, "z", "s")]


@pytest.mark.parametrize(
    "flags", [["--upsert=id", "--on-changed=append"], ["--source-column=file", "--on-changed=replace"]]
)
def test_rows_go_back_to_earlier_values_after_a_compressed_delivery(disk, flags):
    disk.load("id,v\n1,a\n", *flags, name="now")
    disk.place.remove("land/now.csv")
    disk.place.put("land/now.csv.gz", gzip.compress(b"id,v\n1,b\n"))
    disk.run("--mode=append", *flags)
    assert disk.rows("id", "v") == [(1, "b")]
    disk.load_alone("id,v\n1,a\n", *flags, name="now")
    assert disk.rows("id", "v") == [(1, "a")]
    # With both there, nothing tells which is the newer.
    disk.place.put("land/now.csv.gz", gzip.compress(b"id,v\n1,c\n"))
    assert "count as one input" in disk.run("--mode=append", *flags, status=1)


def test_rotated_files_do_not_bring_back_older_values(disk):
    land = Path(disk.url).parent / "land"
    for day, row in enumerate(["1,a", "1,c", "1,b", "1,c", "2,d", "2,d"]):
        for age in reversed(range(day)):
            (land / f"{age}.csv").rename(land / f"{age + 1}.csv")
        disk.load(f"id,v\n{row}\n", "--upsert=id", "--on-changed=append", name="0")
    assert disk.rows() == [(1, "c"), (2, "d")]
    # An older file that takes a newer one's name is a change.
    (land / "5.csv").rename(land / "0.csv")
    disk.run("--mode=append", "--on-changed=append")
    assert disk.rows() == [(1, "a"), (2, "d")]


def test_an_upsert_takes_a_file_that_becomes_a_copy_of_an_unchanged_one(disk):
    disk.load("id,v\n1,a\n", "--upsert=id", name="base")
    disk.load("id,v\n1,b\n", name="now")
    disk.place.put("land/base.csv", b"id,v\n1,a\n")
    disk.load("id,v\n1,a\n", "--on-changed=append", name="now")
    assert disk.rows() == [(1, "a")]


def test_a_file_that_has_lost_its_last_rows_can_be_taken_as_a_correction(disk):
    for text in ["n\n1\n", "n\n1\n2\n", "n\n1\n"]:
        disk.load(text, "--source-column=file", name="a")
    disk.run("--mode=append", "--on-changed=replace")
    assert disk.rows("n") == [(1,)]


def test_a_null_key_is_an_error_with_its_place(lake):
    lake.load("id,v\n1,a\n", "--upsert=id")
    lake.refuses("id,v\n2,b\n,c\n", status=1, saying='line 3: the key "id" has no value')
    lake.load("id,v\n1,b\n,c\n", "--on-error=skip")
    lake.load("id,v\n2,d\n,e\n", "--where=id IS NOT NULL")
    assert lake.rows() == [(1, "b"), (2, "d")]
    lake.refuses("id,v\n3,f\n", "--drop=id", saying="is not stored")
    lake.refuses("id,v\n3,f\n", "--dedupe=v", saying="another rule")
    lake.refuses("id,v\n3,f\n", "--unique=v", saying="cannot be checked")
    lake.refuses("id,v\n1,f\n1,g\n", "--unique=id", status=1, saying="is the same as on line 2")
    lake.load("id,v\n1,h\n", "--unique=id")
    assert lake.rows() == [(1, "h"), (2, "d")]
    lake.refuses("id,v\n,i\n", "--where=true", status=1, saying="give it one with --set")
    lake.load("id,v\n,i\n", "--where=true", "--set=id = coalesce(id, 0)")
    assert lake.rows() == [(0, "i"), (1, "h"), (2, "d")]


def test_a_correction_replaces_just_its_inputs_rows(anywhere):
    anywhere.place.put("land/b.csv", numbered([3], "b").encode())
    anywhere.load(numbered([1, 2], "a"), "--source-column=file", "--unique=id", name="a")
    anywhere.table().optimize.compact()
    assert "--on-changed replace" in anywhere.load(numbered([1, 4], "A"), name="a", status=1)
    anywhere.run("--mode=append", "--on-changed=replace")
    assert anywhere.rows("id", "v") == [(1, "A"), (3, "b"), (4, "A")]
    assert "the dataset has" in anywhere.load(numbered([3], "A"), "--on-changed=replace", name="a", status=1)
    anywhere.run("--mode=append", "--on-changed=replace", "--skip-bad-inputs")
    assert len(anywhere.rows()) == 3
    # Its first contents are no longer in the table.
    anywhere.load(numbered([1, 2], "a"), name="a", status=1)
    anywhere.run("--mode=append", "--on-changed=replace")
    assert anywhere.rows("id", "v") == [(1, "a"), (2, "a"), (3, "b")]
    anywhere.load("id,v\n", "--on-changed=replace", name="a")
    assert anywhere.rows("id", "v") == [(3, "b")]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_correction_finds_its_rows_from_any_folder_or_else_stops(tmp_path, monkeypatch):
    def load(folder, name, text, **options):
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        (tmp_path / folder / name).write_text(text)
        csvgpu.convert(name, tmp_path / "lake", format="delta", mode="append", **options)
        return sorted(DeltaTable(tmp_path / "lake").to_pyarrow_table()["n"].to_pylist())

    load("x", "bare.csv", "n\n0\n")
    with pytest.raises(csvgpu.UsageError, match="source_column"):
        load("x", "bare.csv", "n\n9\n", on_changed="replace")
    load("x", "a.csv", "n\n1\n", source_column="file", add_columns=True)
    assert load(".", "x/a.csv", "n\n2\n", on_changed="replace") == [0, 2]
    load("x", "same.csv", "n\n3\n")
    load("y", "same.csv", "n\n4\n")
    for folder, name in [("x", "bare.csv"), ("y", "same.csv")]:
        with pytest.raises(csvgpu.DataError, match="does not tell its earlier rows"):
            load(folder, name, "n\n5\n", on_changed="replace")


def test_widening_is_one_version(anywhere):
    anywhere.load("n,late\n1,\n")
    anywhere.write({"n": [2**53 + 1], "late": pyarrow.nulls(1, "string")})
    assert "--type n=float64" in anywhere.load("n,late\n2.5,2024-01-31\n", name="b", status=1)
    anywhere.refuses("n\n", "--type=n=float64", saying='would change the stored value "9007199254740993"')
    anywhere.run("--mode=append", "--type=n=decimal(20,1)")
    assert anywhere.rows() == [(1, None), (Decimal("2.5"), datetime.date(2024, 1, 31)), (2**53 + 1, None)]
    assert anywhere.table().version() == 2 and anywhere.rows(version=0) == [(1, None)]


def test_compacting_keeps_rows_batches_and_the_record(disk):
    for n in range(6):
        disk.load(f"k,n\n{n % 2},{n}\n", "--partition-by=k")
    for n in range(2):
        disk.load_alone(f"k,n\n0,{n + 10}\n1,{n + 10}\n0,12\n", f"--batch={n}", "--max-file-size=1")
    rows = disk.rows()
    assert csvgpu.compact(disk.url, dry_run=True) == csvgpu.compact(disk.url) == {"parts_removed": 10, "parts_added": 4}
    assert disk.rows() == rows and csvgpu.compact(disk.url)["parts_removed"] == 0 and disk.table().version() == 8
    assert not any(
        action[kind]["dataChange"] for action in disk.actions() for kind in ("add", "remove") if kind in action
    )
    disk.load_alone("k,n\n0,20\n", "--batch=0")
    assert sorted(n for n, _ in disk.rows()) == [0, 1, 2, 3, 4, 5, 11, 11, 12, 20]
    disk.table().optimize.compact()
    disk.refuses("k,n\n0,21\n", "--batch=0", saying="another engine has rewritten the batch")
    with pytest.raises(csvgpu.MachineError, match="there is no dataset"):
        csvgpu.compact(disk.place.folder / "nothing")
    assert not (disk.place.folder / "nothing").exists()


def test_a_new_file_that_starts_as_an_old_one_did_is_upserted_whole(disk):
    for text in [numbered(range(1000), "open"), numbered([1], "closed"), numbered(range(1001), "open")]:
        disk.load(text, "--upsert=id")
    assert dict(disk.rows()) == dict.fromkeys(range(1001), "open")


def test_a_column_that_another_engine_has_filled_keeps_its_type(disk):
    disk.load("id,a,b\n1,,\n")
    disk.write({"id": [2], "a": ["12"], "b": pyarrow.nulls(1, "string")})
    disk.load("id,a,b\n3,7,\n")
    assert disk.rows("a") == [("12",), ("7",), (None,)]
    disk.write({"id": [4], "a": ["x"], "b": pyarrow.nulls(1, "int64")}, mode="overwrite", schema_mode="overwrite")
    disk.load("id,a,b\n5,,\n")
    assert disk.table().to_pyarrow_table()["b"].type == pyarrow.int64()


def test_a_length_binds_until_the_type_is_changed(disk):
    field = pyarrow.field("v", pyarrow.string(), metadata={"__CHAR_VARCHAR_TYPE_STRING": "varchar(3)"})
    disk.write(pyarrow.table([["a"]], schema=pyarrow.schema([field])))
    disk.load("v\nabc\n")
    disk.refuses("v\nabcd\n", status=1, saying="varchar(3)")
    disk.refuses("v\nxyz\n", "--set=v = v || v", saying="varchar(3)")
    assert disk.table().schema().fields[0].metadata
    disk.load("v\nabcd\n", "--type=v=string")
    assert not disk.table().schema().fields[0].metadata


def test_a_table_that_is_restored_to_before_a_replace_does_not_load_its_inputs_twice(disk):
    disk.load("n\n1\n", name="a")
    disk.load_alone("n\n2\n", "--mode=replace")
    disk.table().restore(0)
    assert "--assume-loaded" in disk.load_alone("n\n1\n", name="a", status=3)
    disk.run("--assume-loaded")
    disk.load("n\n3\n")
    assert disk.rows() == [(1,), (3,)]


def test_a_partitions_column_takes_the_type_of_its_first_values(disk):
    disk.load("n,day\n", "--partition-by=day")
    disk.load("n,day\n1,03/25/2020\n")
    assert disk.rows() == [(1, datetime.date(2020, 3, 25))]
    disk.refuses("n,day\n", "--type=day=string", saying="names the partitions")
