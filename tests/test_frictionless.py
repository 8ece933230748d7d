"""csvgpu and the frictionless package read a file alike, whichever of them wrote its schema."""

import datetime
import json
import shutil
import subprocess
from decimal import Decimal

import frictionless
import pytest
from conftest import PROGRAM, ROOT
from pyarrow import parquet

VERSION_2 = "https://datapackage.org/profiles/2.0/dataresource.json"
ERROR = "an error"


def csvgpu(folder, *arguments):
    return subprocess.run([PROGRAM, *arguments], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def comparable(value):
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return float(value) if isinstance(value, Decimal) else value


def our_rows(folder, *flags):
    csvgpu(folder, "import", "in.csv", "-o", "out.parquet", *flags)
    return [
        [comparable(value) for value in row.values()] for row in parquet.read_table(folder / "out.parquet").to_pylist()
    ]


def their_rows(folder, descriptor):
    with frictionless.Resource.from_descriptor(
        {"name": "t", "path": "in.csv", **descriptor}, basepath=str(folder)
    ) as table:
        return [[comparable(value) for value in row.values()] if row.valid else ERROR for row in table.row_stream]


@pytest.mark.parametrize(
    ("field", "texts"),
    [
        ({"type": "integer"}, ["5", "-007", "+5", " 5", "", "N/A", "\\N", "$5", "1,000", "5.0", "1e3", "(5)"]),
        ({"type": "integer", "bareNumber": False}, ["$5", "5th", "EUR -5", "5.5"]),
        ({"type": "number"}, ["1.250", ".5", "5.", "1E3", "-INF", "1,5", "1 250", "5%", "NA"]),
        ({"type": "number", "decimalChar": ",", "groupChar": "."}, ["1.250", "1.234,5", "1 234", "1,2,3"]),
        ({"type": "number", "decimalChar": ",", "groupChar": ""}, ["1,5", "1.5"]),
        ({"type": "number", "groupChar": ",", "bareNumber": False}, ["EUR 1,234.5", "95%", "Rs.5", "none"]),
        ({"type": "number", "missingValues": [{"value": "-99", "label": "refused"}]}, ["-99", "-99.0", ""]),
        ({"type": "boolean"}, ["true", "FALSE", "1", "tRue", "yes", " true"]),
        ({"type": "boolean", "trueValues": ["0"], "falseValues": ["1"]}, ["0", "1", "true"]),
        ({"type": "date"}, ["2024-01-31", "31/01/2024", "2024-02-30", "2024-01-31T10:00:00", " 2024-01-31"]),
        ({"type": "date", "format": "any"}, ["2024-01-31", "31 Jan 2024", "January 31, 2024", "31/01/2024", "soon"]),
        ({"type": "date", "format": "%d/%m/%y"}, ["01/02/24", "01/02/2024"]),
        ({"type": "time"}, ["06:45:00", "06:45:00.5", "06:45", "6:45:00"]),
        ({"type": "datetime"}, ["2024-01-26T15:00:00", "2024-01-26 15:00:00.3-05:00", "2024-01-26"]),
        ({"type": "string"}, ["", '""', "\\N", "NA", " "]),
        ({"type": "string", "missingValues": ["NA"]}, ["", "NA", '"NA"', " NA"]),
        ({"type": "string", "constraints": {"required": True}}, ["a", "", '""']),
    ],
)
def test_a_standard_field_reads_and_refuses_the_same_values(tmp_path, field, texts):
    fields = [{"name": "case", "type": "integer"}, {"name": "v", **field}]
    resource = {
        "$schema": VERSION_2,
        "dialect": {"delimiter": "|", "skipInitialSpace": False},
        "schema": {"fields": fields},
    }
    (tmp_path / "in.csv").write_text("case|v\n" + "".join(f"{case}|{text}\n" for case, text in enumerate(texts)))
    (tmp_path / "resource.json").write_text(json.dumps(resource))
    kept = {row[0]: row for row in our_rows(tmp_path, "--schema=resource.json", "--strict", "--on-error=skip")}
    assert [kept.get(case, ERROR) for case in range(len(texts))] == their_rows(tmp_path, resource)


@pytest.mark.parametrize("sample", ["orders", "trips"])
@pytest.mark.parametrize("name", ["resource.json", "resource.yaml"])
def test_we_read_a_resource_that_frictionless_describes(tmp_path, sample, name):
    shutil.copy(ROOT / f"sample_data/{sample}.csv", tmp_path / "in.csv")
    resource = frictionless.Resource.describe("in.csv", basepath=str(tmp_path))
    (resource.to_json if name.endswith(".json") else resource.to_yaml)(str(tmp_path / name))
    assert our_rows(tmp_path, "--schema", name, "--strict") == their_rows(tmp_path, resource.to_descriptor())


@pytest.mark.parametrize(
    ("csv", "flags"),
    [
        ((ROOT / "sample_data/orders.csv").read_text(), []),
        ((ROOT / "sample_data/trips.csv").read_text(), []),
        ("n,s,ok\n1,NA,tRUE\nNA,\\N,true\n2,y,null\n\\N,x,false\n", []),
        ("a,b\n-999,-999\n-999.0,2\n1.5,3\n", ["--null=a=-999"]),
        ("a;b;c\n1.234,5;1 234,5;31.01.2024\n7,25;2;01.02.2024\n", []),
        ("at,n\n01/02/2024 10:00,1\n13/02/2024 11:30,2\n", []),
        ("at,n\n01.02.2024 1:00:05.5 PM +01:00,1\n13.02.2024 11:30:00.25 AM +02:00,2\n", []),
        ("at,clock\n1/2/2024 10:00,6:45 PM\n1/13/2024,07:00:01\n", []),
        ('day,short\n"January 31, 2024",1 Feb 2024\n"May 1, 2024",2 Mar 2024\n', []),
        ("at,n\n2024-01-31 10:00:00.5,1\n2024-02-01 11:00:00.25,2\n", ["--timestamp-format=at=%F %T%.f"]),
        ('price,ok\n"$1,200.50",yes\n$3,N\n', ["--type=price=decimal(9,2)", "--type=ok=bool"]),
        ("a,b\n\\N,007\nNA,\n", ["--all-strings", "--header"]),
    ],
)
def test_frictionless_reads_a_file_by_our_schema_as_we_do(tmp_path, csv, flags):
    (tmp_path / "in.csv").write_text(csv)
    schema = json.loads(csvgpu(tmp_path, "schema", "in.csv", "--format=json", *flags))
    resource = {"schema": schema, "dialect": dict(schema["dialect"]), "encoding": schema["encoding"]}
    assert their_rows(tmp_path, resource) == our_rows(tmp_path, *flags)
