"""The program and the module under test, their engine, and the places that they write to."""

import os
import subprocess
from pathlib import Path

import pytest
import s3

ROOT = Path(__file__).parent.parent
PROGRAM = Path(os.environ.get("CSVGPU_TEST_PROGRAM", ROOT / "target/debug/csvgpu")).absolute()
ENGINE = "gpu" if "CSVGPU_TEST_GPU" in os.environ else "cpu"
# A program for which --engine gpu works here.
GPU_PROGRAM = PROGRAM if ENGINE == "gpu" else ROOT / "target/debug/examples/emulated"

# For the module, and for the processes that tests start.
os.environ.update(
    CSVGPU_ENGINE=ENGINE,
    PYTHONPATH=os.pathsep.join(filter(None, [str(ROOT / "python"), os.environ.get("PYTHONPATH")])),
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with s3.serving(tmp_path_factory.mktemp("s3")) as running:
        yield running


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", ROOT / "tests/suite/failures/faults.c", "-o", library, "-ldl"], check=True
    )
    return library


@pytest.fixture(params=["disk", "bucket"])
def place(request, tmp_path, faults):
    from places import Bucket, Disk

    if request.param == "disk":
        return Disk(tmp_path, faults)
    return Bucket(request.getfixturevalue("server"), tmp_path.name, tmp_path)


@pytest.fixture(params=["cpu", "gpu"])
def lake(request, tmp_path, faults):
    from lakes import Lake
    from places import Disk

    return Lake(Disk(tmp_path, faults), request.param)


@pytest.fixture
def disk(tmp_path, faults):
    from lakes import Lake
    from places import Disk

    return Lake(Disk(tmp_path, faults))


@pytest.fixture
def anywhere(place):
    from lakes import Lake

    return Lake(place)
