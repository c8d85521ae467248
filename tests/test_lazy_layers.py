"""Lazy layers are ordinary Dask arrays, though xarray packs them without touching a pixel."""

import pickle

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import saredge
from saredge import coded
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


def test_writing_gives_the_same_bytes_and_unpacks_nothing(lazy, tmp_path, monkeypatch):
    packed = saredge.detect(IMAGE, mask_and_scale=False)
    eager = stored(saredge.detect(IMAGE), tmp_path / "eager.zarr")
    monkeypatch.setattr(coded, "_look_up", lambda *_: pytest.fail("a layer was unpacked"))
    written = stored(lazy, tmp_path / "lazy.zarr")
    for name in REAL:
        assert np.array_equal(written[name], packed[name])
        assert np.array_equal(eager[name], packed[name])
        assert written[name].scale_factor == packed[name].scale_factor


@pytest.mark.parametrize(
    "use",
    [
        lambda r: r.offset,
        lambda r: (r.direction - 90) / 2,
        lambda r: r.strength - r.offset,
        lambda r: r.offset / np.arange(1, 171),
        lambda r: r.direction.fillna(-1).round().astype(int),
        lambda r: r.strength.where(r.direction.notnull(), 0),
        lambda r: np.sin(r.direction).max(),
        lambda r: pickle.loads(pickle.dumps(r.strength)) >= 0.5,
    ],
)
def test_maths_equals_that_in_memory(lazy, use):
    xr.testing.assert_equal(use(lazy).compute(), use(saredge.detect(IMAGE)))


def test_an_assigned_pixel_is_written(lazy, tmp_path):
    lazy.strength.data[5, 5] = 1
    assert stored(lazy, tmp_path / "out.zarr").strength[5, 5] == 254


def test_strength_is_a_half_or_more_at_edges_alone(lazy):
    assert ((lazy.strength >= 0.5) == (lazy.edges == 1)).all()
