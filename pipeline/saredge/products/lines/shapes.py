"""From chains of pixels to simplified lines on the map."""

from dataclasses import dataclass
from itertools import pairwise
from struct import Struct

import numpy as np
from numpy.typing import NDArray

from saredge.core.layers import LAYERS
from saredge.products.lines.graph import NORMALS, Chains, ranks
from saredge.products.lines.placement import Placement, totals
from saredge_kernels.arrays import Bytes, Doubles, Longs
from saredge_kernels.codes import NODATA
from saredge_kernels.contours.simplify import vertices
from saredge_kernels.contours.subpixel import on_edges, orient

FIELDS = ("length", "length_px", "strength", "contrast_db")
LINE = np.dtype([("key", np.int64, 3), ("wkb", object), *((name, float) for name in FIELDS)])
"""The key is a line's last node in raster order, then its first two: an order that no tiling
changes, and in which each strip's finished lines follow those of the strip before."""
Lines = NDArray[np.void]


_STRENGTH, _OFFSET = LAYERS["strength"].values, np.nan_to_num(LAYERS["offset"].values)


@dataclass(frozen=True)
class Shaper:
    """Turns chains into lines. Tolerance and least length are in pixels, and contrast in dB."""

    placement: Placement
    tolerance: float
    min_length: float
    min_contrast: float

    def __call__(self, chains: Chains) -> Lines:
        nodes, bounds = chains
        if not len(nodes):
            return np.empty(0, LINE)
        firsts, sizes, order = bounds[:-1], np.diff(bounds), ranks(nodes)
        points, simple = self._simplified(self._points(chains), bounds)
        lines = np.empty(len(firsts), LINE)
        last = np.maximum.reduceat(order, firsts)
        lines["key"] = np.stack([last, order[firsts], order[firsts + 1]], axis=1)
        lines["strength"] = np.add.reduceat(_STRENGTH.take(nodes["strength"]), firsts) / sizes
        lines["contrast_db"] = _mean_contrast(nodes["contrast"], firsts)
        lines["length_px"] = totals(np.hypot(*np.diff(points, axis=0).T), simple)
        placed = self.placement.place(points)
        lines["length"] = totals(self.placement.distances(placed), simple)
        lines["wkb"] = _well_known_binary(placed, simple)
        kept = (lines["length_px"] >= self.min_length) & (lines["length_px"] > 0)
        if self.min_contrast:
            kept &= lines["contrast_db"] >= self.min_contrast
        return lines if kept.all() else lines[kept]

    def _points(self, chains: Chains) -> Doubles:
        """Sub-pixel (column, row) positions, ordered to have the brighter side on the left."""
        nodes, bounds = chains
        pixels, directions, offsets = (nodes[n].copy() for n in ("pixel", "direction", "offset"))
        width = self.placement.grid.shape[1]
        points = on_edges(pixels, width, directions, offsets, NORMALS, _OFFSET)
        orient(points, bounds, directions, NORMALS, -1 if self.placement.mirrored else 1)
        return points

    def _simplified(self, points: Doubles, bounds: Longs) -> tuple[Doubles, Longs]:
        if not self.tolerance:
            return points, bounds
        kept = np.flatnonzero(vertices(points, bounds, self.tolerance, 0.0))
        return points.take(kept, axis=0), np.searchsorted(kept, bounds)


def _mean_contrast(codes: Bytes, firsts: Longs) -> Doubles:
    """Over the pixels that have one, which those in a closed gap do not. NaN if none has."""
    known = codes != NODATA
    total, count = (np.add.reduceat(each, firsts, dtype=float) for each in (codes * known, known))
    with np.errstate(invalid="ignore"):
        return np.asarray(total / count * LAYERS["contrast"].scale)


def _well_known_binary(points: Doubles, bounds: Longs) -> list[bytes]:
    """Little-endian line strings. GEOS objects were an eighth of the time to make lines."""
    data, head = points.astype("<f8").tobytes(), Struct("<BII").pack
    return [head(1, 2, b - a) + data[16 * a : 16 * b] for a, b in pairwise(bounds.tolist())]
