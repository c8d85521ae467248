"""An edge map against the true one: precision, recall and F."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saredge.core.geometry import Box
from saredge.settings.evaluation import BORDER, TOLERANCE
from saredge_kernels.arrays import Flags
from saredge_kernels.codes import NODATA
from saredge_kernels.contours.skeleton import thinned
from saredge_kernels.evaluation.matching import Matching

AREA = 8
"""The side of a filled square that no stroke of an edge holds."""


@dataclass(frozen=True)
class Matches:
    """Pixel counts, which add over scenes: `sum(matches, Matches()).f`."""

    matched: int = 0
    found: int = 0
    true: int = 0

    def __add__(self, other: "Matches") -> "Matches":
        return Matches(
            self.matched + other.matched, self.found + other.found, self.true + other.true
        )

    @property
    def precision(self) -> float:
        return self.matched / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.matched / max(self.true, 1)

    @property
    def f(self) -> float:
        return 2 * self.matched / max(self.found + self.true, 1)


def match(
    found: NDArray[Any], true: NDArray[Any], tolerance: float = TOLERANCE, border: int = BORDER
) -> Matches:
    """Thin both maps, leave out a border, and pair pixels one to one within a tolerance.

    Each map is boolean, or an `edges` layer: 1 edge, 0 no edge, 255 or NaN nodata.
    """
    ours, theirs = comparable(found, true, Box(0, 0, *found.shape), border)
    counts = int(np.count_nonzero(ours)), int(np.count_nonzero(theirs))
    return Matches(Matching(theirs, tolerance).add(ours), *counts)


def comparable(
    found: NDArray[Any], true: NDArray[Any], image: Box, border: int
) -> tuple[Flags, Flags]:
    """Both maps thinned, less the nodata of either and the border of the image round them."""
    kept = off_border(found.shape, image, border) & (found < NODATA) & (true < NODATA)
    return thinned(found == 1) & kept, thinned(true == 1) & kept


def off_border(shape: tuple[int, ...], image: Box, border: int) -> Flags:
    """The pixels of a window that lie at least `border` inside the image."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    kept: Flags = (rows >= image.top + border) & (rows < image.bottom - border)
    return kept & ((columns >= image.left + border) & (columns < image.right - border))


def filled(mask: Flags) -> Flags:
    """The pixels at the top left of a filled square of side `AREA`."""
    square = np.pad(mask, (0, AREA - 1))
    for _ in range(AREA - 1):
        square = square[1:] & square[:-1]
        square = square[:, 1:] & square[:, :-1]
    return square
