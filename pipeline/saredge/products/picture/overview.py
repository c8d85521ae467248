"""A window of any size, reduced to a picture's size a tile at a time."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saredge.core.geometry import Box, Tiling
from saredge.core.layers import LAYERS
from saredge.engine.pools.choice import Pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import map_tiles
from saredge.products.picture import colours
from saredge_kernels.arrays import Bytes, Flags, Floats

TILE = 2048


@dataclass(frozen=True)
class Overview:
    """One value for each block of `factor` × `factor` pixels of `window`."""

    window: Box
    factor: int
    power: Floats
    """The mean over pixels and bands: NaN for nodata, and 0 where no image was given."""
    marks: Floats
    """The number of pixels on edges, on the borders of regions, or on the shore."""
    tints: Bytes
    """The fill of the block's first pixel, as an index into `colours.TINTS`."""

    @classmethod
    def blank(cls, window: Box) -> "Overview":
        """Valid everywhere, with no image and nothing marked."""
        nothing = np.broadcast_to(np.float32(0), window.shape)
        return cls(window, 1, nothing, nothing, nothing.astype(np.uint8))


def reduce(sources: Sources, window: Box, size: int, pool: Pool) -> Overview:
    """Sum any bands, and the one layer if there is one, over blocks of a window."""
    factor = _factor(window, size)
    totals = np.zeros((4, *(-(-side // factor) for side in window.shape)), np.float32)
    rows, columns = next(iter(sources.pixels.values())).shape
    tiling, halo = Tiling((rows, columns), TILE), max(sources.reach, 1)
    sums = partial(_tile_sums, window, factor)
    for core, part in map_tiles(
        sums, sources, tiling, halo, pool, wanted=lambda core: (core & window).size > 0
    ):
        place = (core & window).within(window)
        top, left = place.top // factor, place.left // factor
        totals[:, top : top + part.shape[1], left : left + part.shape[2]] += part
    with np.errstate(invalid="ignore"):
        return Overview(window, factor, totals[0] / totals[1], totals[2], totals[3].astype("u1"))


def of_valid_area(sources: Sources, whole: Box, size: int, pool: Pool) -> Overview:
    """The overview of the box round all valid pixels. It reads them again if it can show more."""
    view = reduce(sources, whole, size, pool)
    valid = ~np.isnan(view.power)
    rows, columns = np.flatnonzero(valid.any(axis=1)), np.flatnonzero(valid.any(axis=0))
    if not len(rows):
        return view
    sides = int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1
    window, blocks = Box(*(side * view.factor for side in sides)) & whole, Box(*sides).slices
    if _factor(window, size) < view.factor:
        return reduce(sources, window, size, pool)
    return Overview(window, view.factor, view.power[blocks], view.marks[blocks], view.tints[blocks])


def _factor(window: Box, size: int) -> int:
    return -(-max(window.shape) // size)


def _tile_sums(window: Box, factor: int, sources: Sources, core: Box) -> Floats:
    """For each block that the tile touches: summed power, valid pixels, marks, and its tint."""
    box = core & window
    place = box.within(window)
    summed = partial(_block_sums, place=place, factor=factor)
    ends = (place.top, place.bottom), (place.left, place.right)
    sums = np.zeros((4, *(-(-end // factor) - start // factor for start, end in ends)), np.float32)
    for name, layer in sources.layers.items():
        around = box.grown(1, (layer.shape[0], layer.shape[1]))
        codes, inner = np.asarray(layer[around.slices]), box.within(around).slices
        sums[2] = summed(_marks(name, codes)[inner])
        down, across = -place.top % factor, -place.left % factor
        firsts = codes[inner][down::factor, across::factor]
        if name != "edges":
            tints = (
                colours.WATER * (firsts == 1) if name == "water" else colours.region_tints(firsts)
            )
            sums[3, bool(down) :, bool(across) :] = tints
        if not sources.bands:
            sums[1] = summed(codes[inner] != LAYERS[name].fill)
    if sources.bands:
        tile = sources.scene.tile(box, 0)
        for index in range(len(tile.bands)):
            band = tile.bands[index][tile.inner.slices]
            valid = band == band
            sums[0] += summed(band if valid.all() else np.where(valid, band, 0))
            sums[1] += summed(valid)
    return sums


def _marks(name: str, codes: NDArray[Any]) -> Flags:
    """Edge pixels, or those whose next pixel across or down has another value, and is valid."""
    if name == "edges":
        return np.asarray(codes == 1)
    marks, valid = np.zeros(codes.shape, bool), codes != LAYERS[name].fill
    marks[:-1] = (codes[:-1] != codes[1:]) & valid[1:]
    marks[:, :-1] |= (codes[:, :-1] != codes[:, 1:]) & valid[:, 1:]
    return np.asarray(marks & valid)


def _block_sums(values: NDArray[Any], place: Box, factor: int) -> Floats:
    for first in (place.top, place.left):
        lead = first % factor
        sums = np.zeros((-(-(lead + len(values)) // factor), values.shape[1]), np.float32)
        for phase in range(min(factor, len(values))):
            rows = values[phase::factor]
            sums[(lead + phase) // factor :][: len(rows)] += rows
        values = sums.T
    return values
