"""Small stored mosaics, and their layers as bytes."""

import numpy as np
import zarr

import saredge
from saredge.products.rasters.stored import run_stored
from saredge.settings import Settings
from saredge.simulation import fields, speckle


def patchwork(shape, seed=0):
    """Fields under 4-look speckle."""
    rng = np.random.default_rng(seed)
    clean = fields((max(shape[0], 64), max(shape[1], 64)), 4, rng=rng).clean
    return (clean[: shape[0], : shape[1]] * speckle(shape, 4, rng=rng)).astype(np.float32)


def store(path, image, chunks=(64, 64)):
    zarr.create_array(path, data=image, chunks=chunks, fill_value=np.nan, overwrite=True)
    return path


def run(source, output, **settings):
    return run_stored(source, output, Settings.parse(settings))


def in_memory(image, **settings):
    result = saredge.detect(image, mask_and_scale=False, **settings).compute()
    return {name: layer.values for name, layer in result.items()}


def whole(image, **settings):
    """The reference: one tile, so no seam."""
    return in_memory(image, **settings | {"tile": max(*image.shape, 8)})


def stored(path):
    group = zarr.open_group(path, mode="r")
    return {name: group[name][:] for name in group.attrs["saredge"]["settings"]["layers"]}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, layer in expected.items():
        np.testing.assert_array_equal(found[name], layer, err_msg=name, strict=True)
