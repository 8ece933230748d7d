"""A Delta table's log, as other engines write and maintain it, and as races and kills leave it."""

import datetime
import json
import os
import shutil

import csvgpu
import polars
import pyarrow
import pytest
from conftest import ROOT
from deltalake import (
    CommitProperties,
    DeltaTable,
    TableFeatures,
    Transaction,
    convert_to_deltalake,
)
from lakes import MOMENT, TYPES, UTC, Lake, assert_has_every_type, clickhouse, every_type, numbered
from places import Bucket, delta_table
from pyarrow import parquet
from s3 import relaying


def test_each_writer_reads_the_others_checkpoints_and_the_record_outlasts_all_upkeep(anywhere):
    properties = {"delta.logRetentionDuration": "interval 0 days", "delta.checkpointInterval": "3"}
    anywhere.write({"n": [0], "k": ["a"]}, partition_by="k", configuration=properties, name="theirs")
    anywhere.write(
        {"n": [1], "k": pyarrow.array([None], "string")},
        commit_properties=CommitProperties(app_transactions=[Transaction("other", 7)]),
    )
    for n in (2, 3):
        anywhere.load(f"n,k\n{n},\n", "--upsert=n")
    assert "_delta_log/00000000000000000003.checkpoint.parquet" in anywhere.place.keys("lake/")
    for version in range(3):
        anywhere.place.remove(f"lake/_delta_log/{version:020}.json")
    table = anywhere.table()
    assert (table.metadata().name, table.transaction_version("other"), len(anywhere.rows())) == ("theirs", 7, 4)

    table.optimize.compact()
    table.create_checkpoint()
    table.cleanup_metadata()
    table.vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False, full=True)
    assert "_delta_log/00000000000000000003.json" not in anywhere.place.keys("lake/")
    assert "skipped 2 files" in anywhere.load("n,k\n1,b\n")
    assert anywhere.rows() == [(0, "a"), (1, "b"), (2, None), (3, None)]
    assert len(anywhere.place.keys("lake/_csvgpu/")) == 1


def test_a_checkpoint_serves_every_reader_and_keeps_the_tombstones(disk):
    for n in range(11):
        disk.load(f"id,v\n{n % 2},{n}\n", "--upsert=id")
    for version in range(10):
        os.remove(f"{disk.url}/_delta_log/{version:020}.json")
    assert disk.rows() == [(0, 10), (1, 9)] == sorted(polars.read_delta(disk.url).rows())
    assert sorted(clickhouse(disk)["v"].to_pylist()) == [9, 10]
    assert len(disk.table().vacuum(retention_hours=0, enforce_retention_duration=False)) == 9

    # Spark writes a large one in parts, and one that lacks a part does not count.
    path = f"{disk.url}/_delta_log/{10:020}.checkpoint"
    whole = parquet.read_table(f"{path}.parquet")
    os.remove(f"{path}.parquet")
    for part, rows in enumerate([whole.slice(0, 4), whole.slice(4)], 1):
        parquet.write_table(rows, f"{path}.{part:010}.{2:010}.parquet")
    parquet.write_table(whole.slice(0, 2), f"{path}.{1:010}.{3:010}.parquet")
    os.remove(f"{disk.url}/_delta_log/_last_checkpoint")
    disk.load("id,v\n1,11\n")
    os.remove(f"{path}.{1:010}.{3:010}.parquet")
    assert disk.rows() == [(0, 10), (1, 11)]


def test_a_damaged_log_or_record_is_an_error_and_never_an_empty_one(disk):
    for n in range(3):
        disk.load(f"n\n{n}\n")
    root = disk.place.folder / "lake"
    for path, saying in [
        (root / "_delta_log" / f"{1:020}.json", "Delta log"),
        (*root.glob("_csvgpu/*"), "record of the loads"),
    ]:
        whole = path.read_bytes()
        for damaged in [whole[:-9], b"", None]:
            path.unlink() if damaged is None else path.write_bytes(damaged)
            disk.refuses("n\n9\n", status=3, saying=saying)
        if saying == "Delta log":
            path.write_bytes(whole)
    disk.run("--assume-loaded")
    disk.load("n\n3\n")
    assert disk.rows() == [(0,), (1,), (2,), (3,)]


def test_another_engines_schema_binds(lake):
    fields = [("id", pyarrow.int32(), False), ("a b", pyarrow.string()), ("tags", pyarrow.list_(pyarrow.string()))]
    schema = pyarrow.schema([*fields, pyarrow.field("k", pyarrow.timestamp("us", "UTC"), metadata={"comment": "kept"})])
    at = datetime.datetime(2024, 1, 31, tzinfo=UTC)
    lake.write(pyarrow.table([[1], ["x"], [["t"]], [at]], schema=schema), partition_by="k")
    assert 'cannot write "tags"' in lake.load("k,a b,id\n2024-01-31 00:00Z,007,2\n")
    assert lake.rows() == [(1, "x", ["t"], at), (2, "007", None, at)]
    lake.refuses("k,id\n2024-01-31 00:00Z,\n", status=1, saying='line 2: "id", which lake/ requires, has no value')
    lake.refuses("k,id\n2024-01-31 00:00Z,3000000000\n", status=1, saying="expected int32")
    lake.refuses("k,id,tags\n2024-01-31 00:00Z,3,x\n", "--add-columns", saying="a type in the Delta table")
    lake.refuses("k,id\n2024-01-31 00:00Z,1\n", "--unique=id", status=1, saying="the dataset has")
    assert "cannot copy" in lake.place.run("compact", "@/lake/", engine=None, status=2)
    lake.load_alone("k,id,new\n2024-01-31 01:00+01,3,1\n", "--mode=replace-partitions", "--add-columns")
    assert lake.rows() == [(3, None, None, at, 1)]
    assert [(field.nullable, field.metadata) for field in lake.table().schema().fields][::3] == [
        (False, {}),
        (True, {"comment": "kept"}),
    ]


def test_sparks_old_timestamps_outlast_rewriting(disk):
    moments = [datetime.datetime(9999, 12, 31, tzinfo=UTC), MOMENT.replace(tzinfo=UTC)]
    table = pyarrow.table({"id": [1, 2], "at": pyarrow.array(moments, pyarrow.timestamp("us", "UTC"))})
    disk.write(table)
    path = f"{disk.url}/spark.parquet"
    parquet.write_table(
        table.rename_columns(["ID", "at"]), path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    old = disk.first("add")
    disk.commit({"remove": old}, {"add": old | {"path": "spark.parquet", "size": os.path.getsize(path), "stats": None}})
    disk.load("id,at\n2,\n", "--upsert=id")
    assert disk.rows() == [(1, moments[0]), (2, None)]


def with_feature(feature, **metadata):
    def change(lake):
        protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": [feature]}
        changed = lake.first("metaData") | {"configuration": metadata.get("properties", {})}
        changed["schemaString"] = changed["schemaString"].replace("{}", json.dumps(metadata.get("column", {})), 1)
        lake.commit({"protocol": protocol}, {"metaData": changed})

    return change


REFUSED = {
    "delta.constraints.positive": lambda lake: lake.table().alter.add_constraint({"positive": "id > 0"}),
    "invariants": with_feature("invariants", column={"delta.invariants": "{}"}),
    "generatedColumns": with_feature("generatedColumns", column={"delta.generationExpression": "1"}),
    "identityColumns": with_feature("identityColumns", column={"delta.identity.start": 1}),
    "allowColumnDefaults": with_feature("allowColumnDefaults", column={"CURRENT_DEFAULT": "1"}),
    "delta.columnMapping.mode": with_feature("columnMapping", properties={"delta.columnMapping.mode": "name"}),
    "delta.setTransactionRetentionDuration": with_feature(
        "appendOnly", properties={"delta.setTransactionRetentionDuration": "interval 1 day"}
    ),
    "writer version 8": lambda lake: lake.commit({"protocol": {"minReaderVersion": 1, "minWriterVersion": 8}}),
    **{
        name: with_feature(name)
        for name in [
            "rowTracking",
            "inCommitTimestamp",
            "v2Checkpoint",
            "clustering",
            "icebergCompatV2",
            "catalogManaged",
            "typeWidening",
            "notYetInvented",
        ]
    },
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_feature_that_is_not_honoured_is_refused_by_name(disk, name):
    disk.write({"id": [1]})
    REFUSED[name](disk)
    for mode in ["--mode=append", "--mode=replace"]:
        disk.refuses("id\n2\n", mode, saying=name)


@pytest.mark.parametrize("name", ["delta.appendOnly", "delta.enableChangeDataFeed"])
def test_a_property_that_forbids_changing_rows_still_lets_them_be_added_and_compacted(anywhere, name):
    anywhere.write({"id": [1, 2]}, configuration={name: "true"})
    anywhere.load("id\n3\n")
    anywhere.refuses("id\n1\n", "--upsert=id", saying=name)
    anywhere.place.run("compact", "@/lake/", engine=None)
    assert anywhere.rows() == [(1,), (2,), (3,)]


def test_the_codec_that_a_table_asks_for_is_used(disk):
    disk.write({"id": [1]})
    disk.commit({"metaData": disk.first("metaData") | {"configuration": {"delta.parquet.compression.codec": "GZIP"}}})
    earlier = disk.parts()
    disk.load("id\n2\n")
    assert parquet.read_metadata(*disk.parts() - earlier).row_group(0).column(0).compression == "GZIP"


def test_deleted_rows_of_a_deletion_vector_never_come_back(disk):
    disk.write({"id": range(40)}, configuration={"delta.checkpointInterval": "1"})
    disk.table().alter.add_feature(TableFeatures.DeletionVectors, allow_protocol_versions_increase=True)
    # A 64-bit Roaring bitmap of row 3 alone, in Z85.
    bitmap = bytes.fromhex("d1d33964 0100000000000000 00000000 3a300000 01000000 00000000 10000000 0300 0000")
    letters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = [int.from_bytes(bitmap[at : at + 4]) for at in range(0, len(bitmap), 4)]
    inline = "".join(letters[word // 85**power % 85] for word in words for power in range(4, -1, -1))
    vector = {"storageType": "i", "pathOrInlineDv": inline, "sizeInBytes": 34, "cardinality": 1}
    disk.commit({"add": disk.first("add") | {"deletionVector": vector}}, {"remove": disk.first("add")})
    disk.load("id\n100\n")
    disk.load("id\n100\n101\n", "--upsert=id")
    disk.refuses("id\n5\n", saying="deletionVectors")
    disk.load("id\n102\n")
    disk.place.run("compact", "@/lake/", engine=None)
    assert sorted(disk.sql("SELECT id FROM t")["id"].to_pylist()) == [0, 1, 2, *range(4, 40), 100, 101, 102]


def test_a_plain_dataset_is_adopted_in_place_with_its_record(anywhere):
    for n, flags in enumerate([["--mode=create", "--partition-by=k"], ["--mode=append"], ["--mode=append"]]):
        anywhere.place.put(f"land/old{n}.csv", f"k,n\na b,{n}\n,{n}\n".encode())
        anywhere.run(*flags)
    parts = [key for key in anywhere.place.keys("lake/") if "record" not in key]
    anywhere.refuses("k,n\na,x\n", status=1, saying="as in the dataset")
    assert "already has these inputs" in anywhere.run("--mode=append", "--format=delta")
    assert [key for key in anywhere.place.keys("lake/") if not key.startswith("_")] == parts
    anywhere.place.put("land/new.csv", b"k,n\na b,1\n")
    anywhere.run("--upsert=n")
    assert anywhere.rows() == [(0, "a b"), (0, None), (1, "a b"), (2, "a b"), (2, None)]


def test_adoption_widens_what_delta_lacks(disk):
    disk.place.put("land/a.csv", every_type(0, 1).encode())
    disk.run(*TYPES)
    disk.load(every_type(2))
    assert_has_every_type(disk)


def test_a_dataset_that_another_engine_converted_is_not_taken_for_one_without_loads(disk):
    disk.place.put("land/a.csv", b"n\n1\n")
    disk.run()
    convert_to_deltalake(disk.url)
    disk.refuses("n\n2\n", status=3, saying="--assume-loaded")


def test_the_first_release_of_the_format_still_opens(tmp_path):
    shutil.copytree(ROOT / "tests/data/delta-1", tmp_path / "lake")
    (tmp_path / "more.csv").write_text("id;amount;k\n1;1.250;b\n")
    with pytest.warns(csvgpu.CsvgpuNote):
        csvgpu.convert(tmp_path / "more.csv", tmp_path / "lake", mode="append", source_column="file")
    table = DeltaTable(tmp_path / "lake").to_pyarrow_table().sort_by("id")
    assert table.select(["amount", "k"]).to_pydict() == {"amount": [1250, 2.5], "k": ["b", "a"]}
    assert [load["mode"] for load in csvgpu.history(tmp_path / "lake")] == ["append", "batch", "append"]


RIVALS = {
    "append": lambda lake: lake.write({"id": [1, 9], "v": ["theirs"] * 2}),
    "optimize": lambda lake: lake.table().optimize.compact(),
    "delete": lambda lake: lake.table().delete("id = 2"),
    "forbid": lambda lake: lake.table().alter.add_constraint({"never": "id < 100"}),
}


@pytest.mark.parametrize(
    ("flags", "rival", "is_planned_again", "rows"),
    [
        ([], "append", False, "1new 1old 1theirs 2old 3old 9theirs"),
        ([], "optimize", False, "1new 1old 2old 3old"),
        (["--upsert=id"], "append", True, "1new 2old 3old 9theirs"),
        (["--upsert=id"], "optimize", True, "1new 2old 3old"),
        (["--upsert=id"], "delete", True, "1new 3old"),
        (["--mode=replace"], "append", True, "1new"),
        (None, "append", False, "1old 1theirs 2old 3old 9theirs"),
        (None, "delete", True, "1old 3old"),
        ([], "forbid", True, None),
    ],
)
def test_a_commit_that_loses_a_race_is_checked_against_the_winner(
    server, tmp_path, flags, rival, is_planned_again, rows
):
    lake = Lake(Bucket(server, tmp_path.name, tmp_path))
    for ids in ([1, 2], [3]):
        lake.load(numbered(ids, "old"))
    rivals = [RIVALS[rival]]

    def allows(line):
        if line.startswith("PUT") and "_delta_log" in line and rivals:
            rivals.pop()(lake)
        return True

    with relaying(server, allows) as port:
        if flags is None:
            said = lake.place.run("compact", "@/lake/", engine=None, port=port)
        else:
            said = lake.load_alone(numbered([1], "new"), *flags, port=port, status=0 if rows else 2)
    assert not rivals and ("starts again" in said) == is_planned_again
    assert " ".join(f"{n}{v}" for n, v in lake.rows()) == (rows or "1old 2old 3old")
    # What a lost try has written is gone.
    named = {
        uri.rsplit("/")[-1]
        for version in range(lake.table().version() + 1)
        for uri in lake.table(version=version).file_uris()
    }
    assert {key for key in lake.place.keys("lake/") if key.startswith("part")} == named


def test_a_pipe_is_not_read_again_after_a_lost_race(disk):
    disk.load(numbered([1], "old"))
    os.mkfifo(disk.place.folder / "pipe")
    process = disk.place.start("import", "pipe", "-o", "lake/", "--upsert=id")
    with open(disk.place.folder / "pipe", "w") as pipe:
        disk.write({"id": [2], "v": ["theirs"]})
        pipe.write(numbered([2], "new"))
    assert "another writer changed" in process.communicate(timeout=60)[1] and process.returncode == 3
    assert disk.rows() == [(1, "old"), (2, "theirs")]


def test_eight_writers_that_cannot_see_one_anothers_locks_store_each_row_once(disk):
    for n in range(8):
        disk.place.put(f"land/{n}.csv", numbered([n, 100], n).encode())
    blind = {"LD_PRELOAD": str(disk.place.faults), "FLOCK_IS_LOCAL": "1"}
    command = ["-o", "lake/", "--format=delta", "--upsert=id"]
    for process in [disk.place.start("import", f"land/{n}.csv", *command, **blind) for n in range(8)]:
        said = process.communicate(timeout=120)[1]
        assert process.returncode == 0, said
    assert sorted(n for n, _ in disk.rows()) == [*range(8), 100] and disk.table().version() == 7
    assert "already has these inputs" in disk.run("--mode=append")


def test_a_first_load_that_is_killed_at_any_step_leaves_no_rows_behind(anywhere):
    anywhere.place.put("land/a.csv", b"n\n1\n")
    anywhere.place.put("land/b.csv", b"n\n2\n")
    for step in range(1, 99):
        flags = ["-o", f"@/lake/{step}/", "--mode=append", "--format=delta"]
        status = anywhere.place.run_until_step(step, ["import", "@/land/a.csv", *flags])
        if isinstance(anywhere.place, Bucket):
            anywhere.place.end_turns(f"lake/{step}/")
        anywhere.place.run("import", "@/land/", *flags)
        assert sorted(delta_table(anywhere.place, f"lake/{step}").to_pyarrow_table()["n"].to_pylist()) == [1, 2]
        if status == 0:
            break
    assert 4 < step < 98


def test_widening_a_plain_folder_is_finished_by_the_rerun_after_a_kill_at_any_step(place):
    place.put("land/a.csv", b"k,n\n1,1\n2,2\n")
    place.put("land/b.csv", b"k,n\n1,2.5\n")
    for step in range(1, 99):
        out = ["-o", f"@/lake/{step}/"]
        place.run("import", "@/land/a.csv", *out, "--partition-by=k")
        command = ["import", "@/land/", *out, "--mode=append", "--type=n=float64"]
        status = place.run_until_step(step, command)
        if isinstance(place, Bucket):
            place.end_turns(f"lake/{step}/")
        place.run(*command)
        table = place.table(f"lake/{step}")
        assert sorted(table["n"].to_pylist()) == [1, 2, 2.5] and table["n"].type == pyarrow.float64()
        if status == 0:
            break
    assert 4 < step < 98
