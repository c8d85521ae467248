"""A detector on one tile: the tile function of every detection."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from saredge.core.detector import Detector, Frame, Layers, PathDetector, Seam, Sweep
from saredge.core.geometry import Box, TileIndex, Tiling
from saredge.core.scene import Scene, Tile
from saredge.engine.sources import Sources
from saredge_kernels.arrays import Floats

Result = TypeVar("Result")
Given = Mapping[Sweep, Frame]


class TileResult(NamedTuple):
    """What a tile gives. A tile without a valid pixel gives neither layers nor seams."""

    layers: Layers
    seams: dict[Sweep, Seam]


def _go_on() -> None:
    """The `check` of a run that nothing stops."""


@dataclass(frozen=True)
class Work:
    """A scene, its calibrated detector and its tiles."""

    scene: Scene
    detector: Detector
    tiling: Tiling
    check: Callable[[], None] = _go_on
    """Raises once the run has ended, so that even a long repair stops."""

    @property
    def halo(self) -> int:
        return self.detector.halo + self.scene.reach

    @property
    def chained(self) -> bool:
        """Whether tiles are provisional until the chains have passed them."""
        return len(self.tiling) > 1 and isinstance(self.detector, PathDetector)

    def run(self, index: TileIndex, given: Given | None = None) -> TileResult:
        """Detect one tile. A sweep starts from its `given` frame, or else from a guess."""
        self.check()
        core = self.tiling.box(*index)
        if all(band.vacant(core) for band in self.scene.bands):
            return TileResult({}, {})
        if (tile := _unless_blank(self.scene.tile(core, self.detector.halo))) is None:
            return TileResult({}, {})
        if len(self.tiling) > 1 and isinstance(self.detector, PathDetector):
            return TileResult(*self.detector.trace(tile, given or {}))
        return TileResult(self.detector.detect(tile), {})

    def on_tiles(self, function: Callable[..., Result]) -> Callable[..., Result]:
        """`function(work, index)` as a tile function, whose work reads the sources it is given."""
        return partial(_on_tile, function, replace(self, scene=Scene(())))


def _on_tile(
    function: Callable[..., Result], work: Work, sources: Sources, core: Box, *arguments: Any
) -> Result:
    return function(replace(work, scene=sources.scene), work.tiling.index(core), *arguments)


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
