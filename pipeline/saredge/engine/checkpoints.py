"""Where a run keeps its layers, seams and links."""

from collections.abc import Iterable, Mapping
from typing import Protocol

import numpy as np

from saredge.core.detector import Frame, Layers, Seam, Sweep
from saredge.core.geometry import Box, Shape, TileIndex, Tiling
from saredge.core.layers import LAYERS
from saredge.core.scene import Raw
from saredge.engine.chains import Row


class Checkpoints(Protocol):
    """Keeps what a run has done. Every call may safely be made twice, and from any thread."""

    @property
    def portable(self) -> bool:
        """Whether a copy in another process reads and writes the same checkpoints."""

    def check(self) -> None:
        """Raise if the run has ended, so that its tasks stop."""

    def save_tile(self, index: TileIndex, layers: Layers, seams: dict[Sweep, Seam]) -> None:
        """Keep a tile's first result. However late it comes, it never takes a repair's place."""

    def repair_tile(self, index: TileIndex, layers: Layers, seams: dict[Sweep, Seam]) -> None:
        """Replace the result of a tile that guessed wrong."""

    def seams(self, index: TileIndex) -> dict[Sweep, Seam]: ...

    def save_link(self, sweep: Sweep, strip: int, row: Row, repairs: dict[int, Frame]) -> None: ...

    def link(self, sweep: Sweep, strip: int) -> tuple[Row, dict[int, Frame]] | None:
        """The row and repairs of a strip that the chain has passed."""

    def save_part(self, index: TileIndex, arrays: Mapping[str, Raw]) -> None:
        """Keep what a tile gives to a step that joins all tiles."""

    def part(self, index: TileIndex) -> dict[str, Raw] | None:
        """What `save_part` kept, unless it is damaged."""

    def parts(self) -> list[TileIndex]:
        """The tiles whose parts were saved."""


class MemoryCheckpoints:
    """Gathers the layers of an image in this process."""

    portable = False

    def __init__(self, tiling: Tiling, names: Iterable[str]) -> None:
        self.layers = blank(names, tiling.shape)
        self.open = True
        self._tiling = tiling
        self._seams: dict[TileIndex, dict[Sweep, Seam]] = {}
        self._parts: dict[TileIndex, dict[str, Raw]] = {}
        self._links: dict[tuple[Sweep, int], tuple[Row, dict[int, Frame]]] = {}

    def check(self) -> None:
        if not self.open:
            raise InterruptedError

    def save_tile(self, index: TileIndex, layers: Layers, seams: dict[Sweep, Seam]) -> None:
        paste(self.layers, layers, self._tiling.box(*index), self._tiling.shape)
        self._seams[index] = seams

    repair_tile = save_tile

    def seams(self, index: TileIndex) -> dict[Sweep, Seam]:
        return self._seams[index]

    def save_link(self, sweep: Sweep, strip: int, row: Row, repairs: dict[int, Frame]) -> None:
        self._links[sweep, strip] = row, repairs

    def link(self, sweep: Sweep, strip: int) -> tuple[Row, dict[int, Frame]] | None:
        return self._links.get((sweep, strip))

    def save_part(self, index: TileIndex, arrays: Mapping[str, Raw]) -> None:
        self._parts[index] = dict(arrays)

    def part(self, index: TileIndex) -> dict[str, Raw] | None:
        return self._parts.get(index)

    def parts(self) -> list[TileIndex]:
        return list(self._parts)


def blank(names: Iterable[str], shape: Shape) -> Layers:
    """Layers that are yet to be filled."""
    return {name: np.empty(shape, LAYERS[name].dtype) for name in names}


def paste(whole: Layers, layers: Layers, box: Box, shape: Shape) -> None:
    """Put a tile's layers, or nodata if it has none, at `box` in layers of the given shape."""
    for name, target in whole.items():
        if layers and box.shape == shape:
            whole[name] = layers[name]
        else:
            target[box.slices] = layers[name] if layers else LAYERS[name].fill
