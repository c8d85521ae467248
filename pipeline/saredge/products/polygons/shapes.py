"""From paths in pixel coordinates to features on the map."""

from itertools import pairwise
from struct import Struct
from typing import Any

import numpy as np

from saredge.core.layers import LAYERS
from saredge.products.lines.files import Features
from saredge.products.lines.placement import Placement, totals
from saredge.products.polygons.assembly import Polygons
from saredge.products.polygons.paths import Paths
from saredge_kernels.arrays import Doubles, Longs

POLYGON_FIELDS = {"region": np.int64, "area": float, "area_px": np.int64, "mean_db": float}
SHORE_FIELDS = {"length": float, "length_px": float}
_LINE_STRING, _POLYGON = Struct("<BI").pack(1, 2), Struct("<BI").pack(1, 3)
_count = Struct("<I").pack


def polygon_features(polygons: Polygons, placement: Placement) -> Features:
    """Polygons whose shells run anticlockwise on the map."""
    rings, bounds = polygons
    features: Any = np.empty(len(bounds) - 1, [("wkb", object), *POLYGON_FIELDS.items()])
    if len(features):
        placed, shells, mean = placement.place(rings.points), bounds[:-1], LAYERS["mean_db"]
        pixels, codes = rings.facts["pixels"], rings.facts["mean"][shells]
        areas = placement.areas(placed, rings.bounds) * np.sign(pixels)
        decibels = np.round(codes * mean.scale + mean.offset, 2)
        features["region"] = rings.facts["label"][shells]
        features["area"] = np.add.reduceat(areas, shells)
        features["area_px"] = np.add.reduceat(pixels, shells)
        features["mean_db"] = np.where(codes == mean.fill, np.nan, decibels)
        parts = _sequences(placed, rings.bounds, placement.mirrored)
        features["wkb"] = [
            b"".join([_POLYGON, _count(b - a), *parts[a:b]]) for a, b in pairwise(bounds.tolist())
        ]
    return np.asarray(features)


def shore_features(shores: Paths, placement: Placement) -> Features:
    """Lines with the land on their left on the map, and the water on their right."""
    features: Any = np.empty(len(shores), [("wkb", object), *SHORE_FIELDS.items()])
    if len(features):
        placed = placement.place(shores.points)
        features["length"] = totals(placement.distances(placed), shores.bounds)
        features["length_px"] = totals(np.hypot(*np.diff(shores.points, axis=0).T), shores.bounds)
        parts = _sequences(placed, shores.bounds, not placement.mirrored)
        features["wkb"] = [_LINE_STRING + part for part in parts]
    return np.asarray(features)


def _sequences(points: Doubles, bounds: Longs, backwards: bool) -> list[bytes]:
    """Each path as well-known binary holds it: a count, and then the points."""
    if backwards:
        return _sequences(points[::-1], bounds[-1] - bounds[::-1], False)[::-1]
    data = points.astype("<f8", copy=False).tobytes()
    return [_count(b - a) + data[16 * a : 16 * b] for a, b in pairwise(bounds.tolist())]
