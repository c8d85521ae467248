"""Fixtures and policy for the whole suite."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

DATA = Path(os.environ.get("SAREDGE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

pytest_plugins = ["tests.clusters", "tests.buckets"]

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public test rasters."""
    if not DATA.is_dir():
        pytest.skip("the public test rasters are absent: set SAREDGE_TEST_DATA to their folder")
    return DATA
