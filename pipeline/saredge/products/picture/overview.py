"""A window of any size, reduced to a picture's size a tile at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saredge.core.geometry import Box, Tiling
from saredge.core.scene import Pixels, Scene
from saredge.engine.pools.choice import Pool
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


def reduce(edges: Pixels, scene: Scene | None, window: Box, size: int, pool: Pool) -> Overview:
    """Read the window once, in tiles that line up with the stored chunks."""
    factor = -(-max(window.shape) // size)
    totals = np.zeros((3, *(-(-side // factor) for side in window.shape)), np.float32)
    sums = pool.map(partial(_tile_sums, edges, scene, window, factor), _tiles(window))
    for box, part in zip(_tiles(window), sums, strict=True):
        top, left = (box.top - window.top) // factor, (box.left - window.left) // factor
        totals[:, top : top + part.shape[1], left : left + part.shape[2]] += part
    with np.errstate(invalid="ignore"):
        return Overview(window, factor, totals[0] / totals[1], totals[2])


def _tiles(window: Box) -> Iterator[Box]:
    tiling = Tiling((window.bottom, window.right), TILE)
    strips = range(window.top // TILE, tiling.strips)
    for box in starmap(tiling.box, product(strips, range(window.left // TILE, tiling.columns))):
        yield Box(max(box.top, window.top), max(box.left, window.left), box.bottom, box.right)


def _tile_sums(edges: Pixels, scene: Scene | None, window: Box, factor: int, box: Box) -> Floats:
    """For each block that the tile touches: summed power, valid pixels and edge pixels."""
    summed = partial(_block_sums, place=box.within(window), factor=factor)
    codes = np.asarray(edges[box.slices])
    found = summed(codes == 1)
    if scene is None:
        return np.stack([np.zeros_like(found), summed(codes != NODATA), found])
    sums = np.stack([np.zeros_like(found), np.zeros_like(found), found])
    tile = scene.tile(box, 0)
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
