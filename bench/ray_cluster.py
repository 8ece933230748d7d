"""A Ray cluster of several nodes on the loopback address, for the benchmark and the tests."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol
from unittest import mock

STORE_BYTES = 80 << 20


class AddNode(Protocol):
    def __call__(self, cores: int, gpus: int) -> None: ...


@contextmanager
def local_cluster(home: Path) -> Iterator[AddNode]:
    """This process joins it. It starts with a head that takes no tasks."""
    # Without this file, Ray asks cloud providers' metadata addresses where it is, even with its statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    # On any system, the last of these keeps Ray to loopback.
    settings = {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with mock.patch.dict(os.environ, settings):
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster()

        def add_node(cores: int, gpus: int) -> None:
            cluster.add_node(num_cpus=cores, num_gpus=gpus, include_dashboard=False, object_store_memory=STORE_BYTES)

        try:
            add_node(cores=0, gpus=0)
            ray.init(cluster.address)
            assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
            yield add_node
        finally:
            ray.shutdown()
            cluster.shutdown()
