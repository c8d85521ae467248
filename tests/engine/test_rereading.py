"""The lazy route on many dates."""

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from dask.callbacks import Callback

import saredge
from saredge.engine.sources import MOST_SHARED, Sources
from saredge.inputs.image import open_image
from tests.products.rasters.cubes import assert_same, cube


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("cube") / "cube.zarr"
    cube(range(1, 9)).vv.to_zarr(path, zarr_format=2)
    return xr.open_zarr(path, chunks=None).vv


def exchanged(image):
    return len(Sources.of(open_image(image).scene).exchanged)


def test_a_tile_is_handed_few_of_many_dates(stored):
    assert exchanged(stored.chunk(time=1, x=50)) == MOST_SHARED
    assert exchanged(stored.chunk(time=8)) == 8
    assert exchanged(da.from_array(np.asarray(stored), (1, 50, 50))) == 8


@pytest.mark.parametrize("evidence", ["learned", "facet"])
def test_many_lazy_dates_give_the_same_bits_after_few_computes(stored, evidence):
    computes = []
    with Callback(start=computes.append):
        lazy = saredge.detect(stored.chunk(time=1, x=50), tile=64, evidence=evidence)
    assert len(computes) <= 3 * 8
    assert_same(lazy.compute(), saredge.detect(stored.compute(), evidence=evidence))


def test_a_cluster_gives_the_same_bits(stored, cluster):
    result = saredge.detect(stored.chunk(time=1, x=50), tile=64, scheduler=cluster)
    assert_same(result, saredge.detect(stored.compute()))
