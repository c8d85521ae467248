"""The Dask cluster that the tests share."""

import pytest

from harness.clusters import Cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """The address of two worker processes that tests share. Never kill or restart them."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started.ready()
