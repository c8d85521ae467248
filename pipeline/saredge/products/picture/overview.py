"""A window of any size, reduced to a picture's size a tile at a time."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saredge.core.geometry import Box, Tiling
from saredge.engine.pools.choice import Pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import map_tiles
from saredge_kernels.arrays import Floats
from saredge_kernels.codes import NODATA

TILE = 2048


@dataclass(frozen=True)
class Overview:
    """One value for each block of `factor` × `factor` pixels of `window`."""

    window: Box
    factor: int
    power: Floats
    """The mean over pixels and bands: NaN for nodata, and 0 where no image was given."""
    edges: Floats
    """The number of edge pixels."""


def reduce(sources: Sources, window: Box, size: int, pool: Pool) -> Overview:
    """Sum the `edges` layer, and any bands, over blocks of a window."""
    factor = -(-max(window.shape) // size)
    totals = np.zeros((3, *(-(-side // factor) for side in window.shape)), np.float32)
    rows, columns = sources.layers["edges"].shape
    tiling, halo = Tiling((rows, columns), TILE), sources.reach
    sums = partial(_tile_sums, window, factor)
    for core, part in map_tiles(
        sums, sources, tiling, halo, pool, wanted=lambda core: (core & window).size > 0
    ):
        place = (core & window).within(window)
        top, left = place.top // factor, place.left // factor
        totals[:, top : top + part.shape[1], left : left + part.shape[2]] += part
    with np.errstate(invalid="ignore"):
        return Overview(window, factor, totals[0] / totals[1], totals[2])


def _tile_sums(window: Box, factor: int, sources: Sources, core: Box) -> Floats:
    """For each block that the tile touches: summed power, valid pixels and edge pixels."""
    box = core & window
    summed = partial(_block_sums, place=box.within(window), factor=factor)
    codes = np.asarray(sources.layers["edges"][box.slices])
    found = summed(codes == 1)
    if not sources.bands:
        return np.stack([np.zeros_like(found), summed(codes != NODATA), found])
    sums = np.stack([np.zeros_like(found), np.zeros_like(found), found])
    tile = sources.scene.tile(box, 0)
    for index in range(len(tile.bands)):
        band = tile.bands[index][tile.inner.slices]
        valid = band == band
        sums[0] += summed(band if valid.all() else np.where(valid, band, 0))
        sums[1] += summed(valid)
    return sums


def _block_sums(values: NDArray[Any], place: Box, factor: int) -> Floats:
    for first in (place.top, place.left):
        lead = first % factor
        sums = np.zeros((-(-(lead + len(values)) // factor), values.shape[1]), np.float32)
        for phase in range(min(factor, len(values))):
            rows = values[phase::factor]
            sums[(lead + phase) // factor :][: len(rows)] += rows
        values = sums.T
    return values
