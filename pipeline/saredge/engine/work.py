"""The one tile function that every route runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from saredge.core.detector import Detector, Frame, Layers, PathDetector, Seam, Sweep
from saredge.core.geometry import Box, Shape, Tiling
from saredge.core.scene import Raw, Scene, Tile
from saredge_kernels.arrays import Floats

TileIndex = tuple[int, int]
"""A tile's strip and column."""
Given = Mapping[Sweep, Frame]


class TileResult(NamedTuple):
    """What a tile gives. A tile without a valid pixel gives neither layers nor seams."""

    layers: Layers
    seams: dict[Sweep, Seam]


@dataclass(frozen=True)
class Work:
    """A scene, its calibrated detector and its tiles."""

    scene: Scene
    detector: Detector
    tiling: Tiling

    @property
    def halo(self) -> int:
        return self.detector.halo + self.scene.reach

    @property
    def chained(self) -> bool:
        """Whether tiles are provisional until the chains have passed them."""
        return len(self.tiling) > 1 and isinstance(self.detector, PathDetector)

    def vacant(self, place: TileIndex) -> bool:
        return all(band.vacant(self.tiling.box(*place)) for band in self.scene.bands)

    def run(self, place: TileIndex, given: Given | None = None) -> TileResult:
        tile = _unless_blank(self.scene.tile(self.tiling.box(*place), self.detector.halo))
        if tile is None:
            return TileResult({}, {})
        if len(self.tiling) > 1 and isinstance(self.detector, PathDetector):
            return TileResult(*self.detector.trace(tile, given or {}))
        return TileResult(self.detector.detect(tile), {})

    def holding(self, box: Box, raws: Mapping[int, Raw]) -> "Work":
        """The same work inside `box`, where some bands, by index, are already read."""
        bands = list(self.scene.bands)
        for index, raw in raws.items():
            bands[index] = replace(bands[index], pixels=_BlockPixels(raw, box, self.scene.shape))
        return replace(self, scene=Scene(tuple(bands)))


@dataclass(frozen=True)
class _BlockPixels:
    """Pixels of which only `box` is at hand."""

    raw: Raw
    box: Box
    shape: Shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.raw.dtype

    def __getitem__(self, window: tuple[slice, slice]) -> Raw:
        rows, columns = window
        wanted = Box(rows.start, columns.start, rows.stop, columns.stop)
        return self.raw[wanted.within(self.box).slices]


def _unless_blank(tile: Tile) -> Tile | None:
    """The tile, or None if no band has a valid pixel in its core."""
    for index in range(len(tile.bands)):
        band = tile.bands[index]
        core = band[tile.inner.slices]
        if _any_valid(core[::64, ::64]) or _any_valid(core):
            return replace(tile, bands=_DecodedBands(tile.bands, {index: band}))
    return None


def _any_valid(values: Floats) -> bool:
    return not np.isnan(np.fmax.reduce(values, axis=None))


@dataclass(frozen=True)
class _DecodedBands(Sequence[Floats]):
    """Bands of which some are decoded already. Each is let go when it is taken."""

    bands: Sequence[Floats]
    ready: dict[int, Floats]

    def __len__(self) -> int:
        return len(self.bands)

    def __getitem__(self, index: Any) -> Any:
        return self.ready.pop(index) if index in self.ready else self.bands[index]
