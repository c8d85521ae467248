"""One ground, seen by three scenes."""

from functools import cache

import numpy as np
import rioxarray  # noqa: F401 (gives xarray objects their `rio`)
import xarray as xr

from harness.mosaics import CRS, transform_of, write_scene
from saredge.core.geometry import Box
from saredge.simulation import coast, speckle

SHAPE = (512, 512)
GAINS, LOOKS = (0, 3, -1.5), (4, 3, 6)


@cache
def ground():
    return coast(SHAPE, 4, rng=3, size=60)


def water():
    return ground().labels == ground().labels.max()


def boxes(overlap):
    half = overlap // 2
    return [
        Box(0, 0, 512, 201 + half),
        Box(0, 201 - half, 343 + half, 512),
        Box(343 - half, 201 - half, 512, 512),
    ]


def scenes(overlap, gains=GAINS, looks=LOOKS, seed=0, correlation=(0.0, 0.0)):
    """Each scene's intensity by its box. A gain in dB may be an image."""
    rng, found = np.random.default_rng(seed), {}
    for box, gain, count in zip(boxes(overlap), gains, looks, strict=True):
        seen = ground().clean * 10 ** (gain / 10) * speckle(SHAPE, count, correlation, rng)
        found[box] = seen[box.slices].astype(np.float32)
    return found


def footprints(scenes):
    found = np.zeros((len(scenes), *SHAPE), bool)
    for own, (box, values) in zip(found, scenes.items(), strict=True):
        own[box.slices] = np.isfinite(values)
    return list(found)


def write_scenes(folder, scenes, prefix="", **profile):
    """Each scene's box by its path."""
    return {
        write_scene(folder / f"{prefix}{number}.tif", values, box, **profile): box
        for number, (box, values) in enumerate(scenes.items())
    }


def as_xarray(values, box):
    x, _ = transform_of(box) @ (np.arange(box.shape[1]) + 0.5, 0.5)
    _, y = transform_of(box) @ (0.5, np.arange(box.shape[0]) + 0.5)
    return xr.DataArray(values, {"y": y, "x": x}, ("y", "x")).rio.write_crs(CRS)
