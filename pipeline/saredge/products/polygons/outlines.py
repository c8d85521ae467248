"""A tile's part of the outlines of its regions.

Each border is traced, smoothed and thinned once, and then given to the regions on both sides. A
vertex stays wherever a border crosses a lattice that is anchored to the image. Tiles are whole
squares of that lattice, so no arc leaves its tile.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saredge.core.geometry import Box, Shape
from saredge.core.layers import LAYERS
from saredge.core.scene import Pixels
from saredge.errors import InputError
from saredge.products.polygons.paths import FACTS, Paths
from saredge_kernels.arrays import Bytes, Doubles, Flags, Ints, Longs
from saredge_kernels.contours import arcs, borders, crossings
from saredge_kernels.contours.crossings import CLEARANCE
from saredge_kernels.contours.simplify import vertices

LATTICE = 64
"""The side of the lattice's squares, in pixels. No segment is longer than their diagonal."""
HALO = crossings.REACH
_LAND = -1


def outlines(layers: Mapping[str, Pixels], shape: Shape, core: Box, tolerance: float) -> Paths:
    """The arcs in the cells round the upper left corners of a tile's pixels."""
    box = core.grown(HALO, shape)
    labels = _labels(layers, box)
    gates, bounds, closed = borders.chains(labels)
    if not len(gates):
        return Paths.together()
    points = _crossings(gates, bounds, closed, labels, _padded(layers, "border_offset", box))
    ends = arcs.junctions(points, gates, bounds, (len(labels), labels.shape[1]))
    corner = np.array([box.left - 1, box.top - 1])
    points += corner
    points, places, bounds = arcs.cut(
        points, gates, bounds, closed, ends + corner, _anchors(points)
    )

    starts = bounds[:-1]
    sides = gates[np.maximum(places[starts], places[starts + 1])]
    facts: Any = np.zeros(sides.shape, FACTS)
    facts["pixels"] = arcs.swept(points, places, gates, bounds)[:, None] * (1, -1)
    facts["label"] = labels.take(sides)
    facts["mean"] = _padded(layers, "mean_db", box).take(sides)
    facts["shore"] = facts["label"][:, ::-1] == _LAND
    own = _inside((points[starts] + points[starts + 1]) / 2, core, shape)

    kept = np.flatnonzero(vertices(points, bounds, tolerance, CLEARANCE))
    points, bounds = points.take(kept, axis=0), np.searchsorted(kept, bounds)
    left, right = (Paths(points, bounds, side) for side in facts.T)
    return Paths.together([left[own], right[own & (right.facts["label"] > 0)].reversed()])


def _labels(layers: Mapping[str, Pixels], box: Box) -> Ints:
    """Regions by their numbers, nodata as 0, and land below that, in a rim of outside labels."""
    labels = np.empty((box.shape[0] + 2, box.shape[1] + 2), np.int32)
    labels[:, [0, -1]], labels[[0, -1]] = crossings.OUTSIDE - 1, crossings.OUTSIDE
    inner = labels[1:-1, 1:-1]
    inner[:] = np.asarray(layers["region"][box.slices]) if "region" in layers else 1
    if inner.min() < 0:
        raise InputError(f"polygons take region numbers from 1 to {np.iinfo(np.int32).max}")
    if "water" in layers:
        water = np.asarray(layers["water"][box.slices])
        np.maximum(inner, 1, out=inner)
        inner *= water == 1
        inner -= water == 0
    return labels


def _padded(layers: Mapping[str, Pixels], name: str, box: Box) -> NDArray[Any]:
    """A layer with the labels' rim. It is all fill if the result lacks it."""
    padded = np.full((box.shape[0] + 2, box.shape[1] + 2), LAYERS[name].fill, LAYERS[name].dtype)
    if name in layers:
        padded[1:-1, 1:-1] = layers[name][box.slices]
    return padded


def _crossings(gates: Longs, bounds: Longs, closed: Flags, labels: Ints, offsets: Bytes) -> Doubles:
    """Fit the crossings that were not measured to their neighbours, and then all of them."""
    points, known, fixed = crossings.measured(gates, labels, offsets)
    for held in known | fixed, fixed:
        points = crossings.smoothed(points, gates, bounds, closed, held, crossings.WEIGHTS)
    return points


def _anchors(points: Doubles) -> Flags:
    """The crossings on the centre line of the last row or column before a line of the lattice."""
    squares = (points + 0.5) / LATTICE
    on_line = squares == np.floor(squares)
    return np.asarray(on_line[:, 0] | on_line[:, 1])


def _inside(points: Doubles, core: Box, shape: Shape) -> Flags:
    """Which points lie in a tile's cells. The last tiles have those along the image's far sides."""
    bottom, right = (
        end + (end == last) for end, last in zip((core.bottom, core.right), shape, strict=True)
    )
    columns, rows = (points + 0.5).T
    return np.asarray(
        (rows > core.top) & (rows < bottom) & (columns > core.left) & (columns < right)
    )
