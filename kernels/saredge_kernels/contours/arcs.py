"""Cuts borders into arcs, whose vertices `simplify` can thin out without changing the topology.

A vertex goes only if the segment that replaces it still passes through its gate. Each cell then
holds the same chords or spokes as before, and those cannot cross.
"""

import numpy as np

from saredge_kernels.arrays import Bytes, Doubles, Flags, Longs
from saredge_kernels.contours.borders import ahead
from saredge_kernels.contours.crossings import STEPS, first_pixel
from saredge_kernels.jit import inline, kernel


@kernel
def junctions(points: Doubles, gates: Longs, bounds: Longs, shape: tuple[int, int]) -> Doubles:
    """The point before each border and the one after it: the mean of the crossings round a cell."""
    width = shape[1]
    fractions = np.zeros((shape[0] * width, 2), np.uint8)
    ends = np.empty((len(bounds) - 1, 2, 2))
    for border in range(len(ends)):
        for i in bounds[border], bounds[border + 1] - 1:
            pixel, axis = first_pixel(gates, i)
            fractions[pixel, axis] = (points[i, axis] - 0.5) % 1 * STEPS
    for border in range(len(ends)):
        for end in range(2):
            i = bounds[border + end] - end
            step = ahead(gates[i, 1 - end], gates[i, end], width)
            cell = first_pixel(gates, i)[0] + min(step, 0)
            ends[border, end, 0] = cell % width + 0.5 + _mean(fractions, cell, cell + width, 0)
            ends[border, end, 1] = cell // width + 0.5 + _mean(fractions, cell, cell + 1, 1)
    return ends


@kernel
def cut(
    points: Doubles, gates: Longs, bounds: Longs, closed: Flags, ends: Doubles, anchors: Flags
) -> tuple[Doubles, Longs, Longs]:
    """Arcs between junctions and anchors: their points, each one's gate or -1, and their bounds."""
    most = len(points) + 2 * len(closed) + np.count_nonzero(anchors)
    vertices, places = np.empty((most, 2)), np.empty(most, np.int64)
    starts, size, found = np.empty(most + 1, np.int64), 0, 0
    for border in range(len(closed)):
        first, count, ring = bounds[border], bounds[border + 1] - bounds[border], closed[border]
        turn = np.argmax(anchors[first : first + count]) if ring else 0
        starts[found] = size
        found += 1
        for k in range(0 if ring else -1, count + 1):
            if not ring and not 0 <= k < count:
                end = int(k > 0)
                vertices[size, 0], vertices[size, 1] = ends[border, end, 0], ends[border, end, 1]
                places[size] = -1
                size += 1
                continue
            i = first + k + turn - (count if k + turn >= count else 0)
            splits = anchors[i] and not (ring and (k == 0 or k == count))
            for _ in range(1 + splits):
                vertices[size, 0], vertices[size, 1], places[size] = points[i, 0], points[i, 1], i
                size += 1
            if splits:
                starts[found] = size - 1
                found += 1
    starts[found] = size
    return vertices[:size], places[:size], starts[: found + 1]


@kernel
def swept(points: Doubles, places: Longs, gates: Longs, bounds: Longs) -> Longs:
    """Each arc's share of the pixels on its left: round a ring, the shares sum to those inside.

    A gate across a row counts the pixels of that row before it. An arc leaves out its last gate.
    """
    shares = np.zeros(len(bounds) - 1, np.int64)
    for arc in range(len(shares)):
        for i in range(bounds[arc], bounds[arc + 1] - 1):
            step = gates[places[i], 1] - gates[places[i], 0]
            if places[i] >= 0 and abs(step) == 1:
                shares[arc] += step * int(np.floor(points[i, 0] + 0.5))
    return shares


@inline
def _mean(fractions: Bytes, one: int, other: int, axis: int) -> float:
    """The mean of two gates' fractions, where 0 stands for no gate."""
    a, b = np.int64(fractions[one, axis]), np.int64(fractions[other, axis])
    return float((a + b) // 2 if a and b else a + b if a or b else STEPS // 2) / STEPS
