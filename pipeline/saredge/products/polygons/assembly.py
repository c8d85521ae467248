"""Joins the tiles' arcs into shores and polygons, a strip at a time from the top down.

Only the vertices of what is not yet whole are held.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from saredge.products.polygons.paths import Paths
from saredge_kernels.arrays import Doubles, Ints, Longs


class Polygons(NamedTuple):
    """Polygon i has the rings from bounds[i] to bounds[i + 1], its shell first."""

    rings: Paths
    bounds: Longs


class OpenPaths:
    """The paths that lead into the next strip."""

    def __init__(self) -> None:
        self._open = Paths.together()

    def add(self, arcs: Sequence[Paths], rim: float) -> Paths:
        """The paths that end in a strip, in order. Those that reach the row `rim` go on."""
        paths = Paths.together([self._open, *arcs]).joined()
        onward = (paths.firsts[:, 1] == rim) | (paths.lasts[:, 1] == rim)
        self._open = paths[onward]
        order = paths.order()
        return paths[order[~onward[order]]]


class OpenHoles:
    """The holes whose shells are not yet whole. No shell ends before its holes do."""

    def __init__(self) -> None:
        self._waiting: list[Paths] = []

    def add(self, rings: Paths) -> Polygons:
        """The polygons whose shells are among a strip's rings."""
        is_shell = rings.facts["pixels"] > 0
        shells, batches = rings[is_shell], [*self._waiting, rings[~is_shell]]
        points = np.concatenate([holes.firsts for holes in batches])
        labels = np.concatenate([holes.facts["label"] for holes in batches])
        owners = _owners(shells, points, labels)
        placed = np.split(owners >= 0, np.cumsum([len(holes) for holes in batches[:-1]]))
        pairs = list(zip(batches, placed, strict=True))
        self._waiting = [h[~done] if done.any() else h for h, done in pairs if not done.all()]
        rings = Paths.together([shells, *(holes[done] for holes, done in pairs if done.any())])
        owners = np.concatenate([np.arange(len(shells)), owners[owners >= 0]])
        order = np.argsort(owners, kind="stable")
        return Polygons(rings[order], np.searchsorted(owners[order], np.arange(len(shells) + 1)))


def _owners(shells: Paths, points: Doubles, labels: Ints) -> Longs:
    """For a point of each hole, the smallest shell of its label round it, or -1.

    The label alone would not do: in a mask, or a window cut from a result, many shells share one.
    """
    owners = np.full(len(labels), -1)
    sought = np.flatnonzero(np.isin(labels, shells.facts["label"]))
    if not len(sought):
        return owners
    chosen = np.flatnonzero(np.isin(shells.facts["label"], labels[sought]))
    outer = shells[chosen]
    offsets = outer.bounds, np.arange(len(outer) + 1)
    filled = shapely.from_ragged_array(shapely.GeometryType.POLYGON, outer.points, offsets)
    shell, hole = shapely.STRtree(shapely.points(points[sought])).query(filled, "contains")
    alike = outer.facts["label"][shell] == labels[sought[hole]]
    shell, hole = shell[alike], hole[alike]
    by_size = np.argsort(outer.facts["pixels"][shell])
    found, smallest = np.unique(hole[by_size], return_index=True)
    owners[sought[found]] = chosen[shell[by_size[smallest]]]
    return owners
