"""The rings of polygons as arrays, on which every step takes time in proportion to their points.

GEOS must find where sides cross before it can mend or cut a polygon: minutes, for a jagged one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from saredge_kernels.arrays import Doubles, Flags, Longs

_BEND = 1e-3
"""Pixels by which a straight side may stray from its projection."""


@dataclass(frozen=True, eq=False)
class Outlines:
    """Closed rings, one after another."""

    points: Doubles
    rings: Longs
    """The ring of each point."""
    owners: Longs
    """The polygon of each ring."""

    @classmethod
    def of(cls, polygons: Any) -> "Outlines":
        rings, owners = shapely.get_rings(polygons, return_index=True)
        points, numbers = shapely.get_coordinates(rings, return_index=True)
        return cls(points, numbers, owners)

    def polygons(self) -> Any:
        rings = shapely.linearrings(self.points, indices=self.rings)
        return shapely.polygons(rings, indices=self.owners)

    def cut(self, bounds: tuple[float, ...]) -> "Outlines":
        """The same area within (west, south, east, north). What lay beyond runs along the rim."""
        cut = self
        for number, limit in enumerate(bounds):
            cut = cut._clamped(number % 2, limit, np.maximum if number < 2 else np.minimum)
        return cut

    def projected(self, project: Callable[[Doubles], Doubles], step: float) -> "Outlines":
        """In pixels. Sides that the projection bends are cut into pieces, down to `step` long."""
        moves = np.diff(self.points, axis=0, append=self.points[-1:]) * self._starts_side[:, None]
        pieces = np.maximum(np.ceil(np.hypot(*moves.T) / step), 1)
        placed, long = project(self.points), np.flatnonzero(pieces > 1)
        if long.size:
            # A side that is bent like an S does not stray in its middle.
            third = project(self.points[long] + moves[long] / 3)
            bend = np.hypot(*(third - (2 * placed[long] + placed[long + 1]) / 3).T)
            pieces[long] = np.fmin(pieces[long], np.floor(np.sqrt(bend / _BEND)) + 1)
        sides = np.repeat(np.arange(len(pieces)), pieces.astype(int) - 1)
        if not sides.size:
            return replace(self, points=placed)
        shares = (np.arange(sides.size) - np.searchsorted(sides, sides) + 1) / pieces[sides]
        between = project(self.points[sides] + moves[sides] * shares[:, None])
        return replace(self, points=placed)._inserted(sides, between)

    @property
    def _starts_side(self) -> Flags:
        return np.append(self.rings[:-1] == self.rings[1:], False)

    def _clamped(self, axis: int, limit: float, clamp: np.ufunc) -> "Outlines":
        beyond = self.points[:, axis] - limit
        sides = np.flatnonzero(self._starts_side[:-1] & (beyond[:-1] * beyond[1:] < 0))
        start, end = self.points[sides], self.points[sides + 1]
        shares = beyond[sides] / (beyond[sides] - beyond[sides + 1])
        split = self._inserted(sides, start + (end - start) * shares[:, None])
        clamp(split.points[:, axis], limit, out=split.points[:, axis])
        return split

    def _inserted(self, sides: Longs, points: Doubles) -> "Outlines":
        rings = np.insert(self.rings, sides + 1, self.rings[sides])
        return Outlines(np.insert(self.points, sides + 1, points, axis=0), rings, self.owners)
