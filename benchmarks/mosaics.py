"""Zarr mosaics of any size that take little disk: one scene, repeated through hard links."""

from itertools import product
from pathlib import Path

import numpy as np
import zarr

from saredge.simulation import fields, speckle

PERIOD = 4096
CHUNK = 1024


def simulated(seed=0):
    """Fields under 4-look speckle, one period large."""
    rng = np.random.default_rng(seed)
    return spread(fields((1000, 1000), 4, rng=rng).clean) * speckle((PERIOD, PERIOD), 4, rng=rng)


def spread(image):
    """An image mirrored to one period, and rolled so that no mirror line lies on a tile's seam."""
    wide = np.pad(image, [(0, max(PERIOD - size, 0)) for size in image.shape], mode="symmetric")
    return np.roll(wide[:PERIOD, :PERIOD], (300, 300), (0, 1)).astype(np.float32)


def write_mosaic(path: Path, shape, period):
    """Every chunk is read and decoded like any other, though from the page cache."""
    array = zarr.create_array(
        path, shape=shape, chunks=(CHUNK, CHUNK), dtype="float32", fill_value=np.nan, zarr_format=2
    )
    array[:PERIOD, :PERIOD] = period[: shape[0], : shape[1]]
    repeat = PERIOD // CHUNK
    for row, column in product(*map(range, array.cdata_shape)):
        original = path / f"{row % repeat}.{column % repeat}"
        if max(row, column) >= repeat and original.exists():
            (path / f"{row}.{column}").hardlink_to(original)
    return path
