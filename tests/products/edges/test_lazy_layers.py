"""Layers read as real values, lazily or not, and are written back as the same bytes."""

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import saredge
from saredge.simulation import fields

IMAGE = fields((150, 170), 4, rng=3).image
IMAGE[:20, :30] = np.nan
REAL = ["strength", "direction", "offset"]


@pytest.fixture
def lazy():
    return saredge.detect(da.from_array(IMAGE, 64), tile=128)


def stored(result, path):
    result.to_zarr(path, zarr_format=2)
    return xr.open_zarr(path, mask_and_scale=False, chunks=None)


def test_writing_gives_the_same_bytes(lazy, tmp_path):
    packed = saredge.detect(IMAGE, mask_and_scale=False)
    eager = stored(saredge.detect(IMAGE), tmp_path / "eager.zarr")
    written = stored(lazy, tmp_path / "lazy.zarr")
    for name in REAL:
        assert np.array_equal(written[name], packed[name])
        assert np.array_equal(eager[name], packed[name])
        assert written[name].scale_factor == packed[name].scale_factor


def test_lazy_values_equal_those_in_memory(lazy):
    xr.testing.assert_equal(lazy.compute(), saredge.detect(IMAGE))
    assert all(lazy[name].dtype == np.float32 for name in REAL)


def test_strength_is_a_half_or_more_at_edges_alone(lazy):
    assert ((lazy.strength >= 0.5) == (lazy.edges == 1)).all()
