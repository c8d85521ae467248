"""Means of scattered samples over a neighbourhood that widens where they are scarce."""

from dataclasses import dataclass

import numpy as np

from saredge_kernels.arrays import Doubles, Longs

_MOST_CELLS = 2**22


@dataclass(frozen=True)
class Surroundings:
    """Points, each in a square cell of one grid."""

    cells: Longs
    """Each point's cell, counted along the rows."""
    shape: tuple[int, int]

    @classmethod
    def of(cls, points: Doubles, side: float) -> "Surroundings":
        """Cells of this side, or larger if there would be too many."""
        side = max(side, float(np.sqrt(points.max(axis=0).prod() / _MOST_CELLS)))
        across, down = (points // side).astype(np.int64).T
        shape = int(down.max()) + 1, int(across.max()) + 1
        return cls(down * shape[1] + across, shape)

    def mean(self, values: Doubles, weights: Doubles, enough: float) -> Doubles:
        """The weighted mean of the values round each point.

        The mean over twice the distance counts as one more sample, of weight `enough`. It takes
        over where less than that lies nearby, and so on up to the mean of all.
        """
        means = _filled(self._summed(weights * values), self._summed(weights), enough)
        return means.ravel()[self.cells]

    def _summed(self, values: Doubles) -> Doubles:
        sums = np.bincount(self.cells, values, self.shape[0] * self.shape[1])
        return np.asarray(sums, np.float64).reshape(self.shape)


def _filled(sums: Doubles, weights: Doubles, enough: float) -> Doubles:
    if sums.size == 1:
        return sums / np.maximum(weights, 1e-30)
    wider = _filled(_halved(sums), _halved(weights), enough).repeat(2, 0).repeat(2, 1)
    wider = _blurred(wider[: sums.shape[0], : sums.shape[1]], "nearest") / 4
    return (_blurred(sums) + enough * wider) / (_blurred(weights) + enough)


def _halved(grid: Doubles) -> Doubles:
    for axis in (0, 1):
        grid = np.add.reduceat(grid, np.arange(0, grid.shape[axis], 2), axis)
    return grid


def _blurred(grid: Doubles, beyond: str = "constant") -> Doubles:
    from scipy import ndimage  # slow to import, and every command loads this module

    for axis in (0, 1):
        grid = ndimage.correlate1d(grid, [0.5, 1, 0.5], axis, mode=beyond)
    return grid
