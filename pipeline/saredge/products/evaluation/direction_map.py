"""A window of an edge map in the form that the path kernels read."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from saredge_kernels.arrays import Bytes, Floats, Longs
from saredge_kernels.codes import NODATA
from saredge_kernels.evaluation import coherence
from saredge_kernels.evaluation.coherence import NO_EDGE, UNKNOWN, HalfPaths

_PATH_BYTES = 1 << 25


@dataclass(frozen=True)
class DirectionMap:
    """Direction codes at the edge pixels, inside a margin of unknown pixels."""

    codes: Bytes
    margin: int
    polar: bool = True
    """Whether directions tell the brighter side from the darker."""

    @classmethod
    def draw(
        cls,
        edges: Bytes,
        pixels: tuple[Longs, Longs],
        codes: Bytes,
        margin: int,
        polar: bool = True,
    ) -> "DirectionMap":
        """Mark the given pixels, and the nodata of an `edges` layer."""
        inside = (edges == NODATA).view(np.uint8) + np.uint8(NO_EDGE)
        inside[pixels] = codes
        return cls(np.pad(inside, margin, constant_values=UNKNOWN), margin, polar)

    @property
    def flat(self) -> tuple[Bytes, int]:
        return self.codes.ravel(), self.codes.shape[1]

    def places(self, rows: Longs, columns: Longs) -> Longs:
        return (rows + self.margin) * int(self.codes.shape[1]) + (columns + self.margin)

    def aligned(self, image: Floats) -> Floats:
        """An image of the same window, to be read at the same places."""
        return np.pad(image, self.margin, constant_values=np.nan).ravel()

    def paths(self, centres: Longs, radius: int) -> HalfPaths:
        return coherence.best_paths(self.codes, centres, radius, self.polar)

    def batches(self, centres: Longs, radius: int) -> Iterator[tuple[Longs, HalfPaths]]:
        """The centres and their paths, in at least one batch, each of bounded memory."""
        for batch in np.array_split(centres, 1 + len(centres) * 16 * radius // _PATH_BYTES):
            yield batch, self.paths(batch, radius)


def pixels_of(mask: np.ndarray) -> tuple[Longs, Longs]:
    """`np.nonzero`, which is several times faster on a flat array."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])
