"""An edge map against the true one: precision, recall and F."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saredge_kernels.codes import NODATA
from saredge_kernels.matching import Matching
from saredge_kernels.skeleton import thinned

TOLERANCE = 2.0
BORDER = 8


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
    inner = tuple(slice(border, max(size - border, 0)) for size in found.shape)
    ours, theirs = (thinned((m > 0) & (m != NODATA))[inner] for m in (found, true))
    counts = int(np.count_nonzero(ours)), int(np.count_nonzero(theirs))
    return Matches(Matching(theirs, tolerance).add(ours), *counts)
