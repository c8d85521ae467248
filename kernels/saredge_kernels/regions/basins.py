"""The watershed of a ridge map: each pixel joins the lowest of its four neighbours.

A link between two pixels depends only on the heights round them, so basins are the same in any
tiling. Ties go to the pixel that comes first in raster order.
"""

import numpy as np

from saredge_kernels.arrays import Bytes, Floats, Ints
from saredge_kernels.jit import inline, kernel

f32 = np.float32

UP, LEFT, RIGHT, DOWN, LOW = 1, 2, 4, 8, 16
"""A pixel's code: the way down from it, if any, and whether it lies under the floor."""
NONE = -1
"""The label of nodata."""


@kernel
def label_basins(height: Floats, floor: float, labels: Ints, parents: Ints) -> int:
    """Number the basins from 0, and return their count. Neighbours under `floor` share one.

    `height` has a margin of two pixels round `labels`, and is infinite at nodata. `parents` is
    scratch space for one number a pixel.
    """
    rows, columns = labels.shape
    above, codes, count = np.zeros(columns, np.uint8), np.zeros(columns, np.uint8), 0
    links = np.empty(columns, np.uint8)
    for i in range(rows):
        _descents(height[i + 1, 2:], height[i + 2, 1:], height[i + 3, 2:], f32(floor), codes)
        _links(above, codes, i > 0, links)
        line, before, own = labels[i], labels[i - 1], height[i + 2, 2:]
        label = upper = NONE
        for j in range(columns):
            link = links[j]
            if link == UP:
                label = upper = before[j]
            elif link == UP | LEFT:
                if before[j] != upper and before[j] != label:
                    label = union(parents, label, before[j])
                upper = before[j]
            elif link == 0:
                label = upper = NONE
                if own[j] < np.inf:
                    parents[count] = label = count
                    count += 1
            line[j] = label
        above, codes = codes, above
    count = number_sets(parents[:count])
    for line in labels:
        for j in range(columns):
            line[j] = parents[np.uintp(line[j])] if line[j] != NONE else NONE
    return count


@inline
def _descents(above: Floats, row: Floats, below: Floats, floor: f32, codes: Bytes) -> None:
    """The code of each pixel of a row. `row` starts one pixel before the others."""
    for j in range(codes.size):
        own, up, left, right, down = row[j + 1], above[j], row[j], row[j + 2], below[j]
        least, code = up, np.uint8(UP)
        least, code = (left, np.uint8(LEFT)) if left < least else (least, code)
        least, code = (own, np.uint8(0)) if own < least else (least, code)
        least, code = (right, np.uint8(RIGHT)) if right < least else (least, code)
        code = np.uint8(DOWN) if down < least else code
        code = np.uint8(code | LOW) if own < floor else code
        codes[j] = code if own < f32(np.inf) else np.uint8(0)


@inline
def _links(above: Bytes, codes: Bytes, has_above: bool, links: Bytes) -> None:
    """Whether each pixel shares a basin with the one above it, and with the one to its left."""
    for j in range(codes.size):
        linked = (codes[j] & UP) | (above[j] & DOWN) | (codes[j] & above[j] & LOW)
        links[j] = UP if linked != 0 and has_above else 0
    own, before, later = codes[1:], codes[:-1], links[1:]
    for j in range(own.size):
        linked = (own[j] & LEFT) | (before[j] & RIGHT) | (own[j] & before[j] & LOW)
        later[j] |= LEFT if linked != 0 else 0


@inline
def _root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@inline
def union(parents: Ints, first: int, second: int) -> int:
    """Join two sets, and return the lowest member, which stands for both."""
    first, second = _root(parents, first), _root(parents, second)
    parents[max(first, second)] = min(first, second)
    return min(first, second)


@inline
def number_sets(parents: Ints) -> int:
    """Replace what `union` has built by each member's set, numbered from 0. Returns their count."""
    count = 0
    for node in range(parents.size):
        if parents[node] == node:
            parents[node] = count
            count += 1
        else:
            parents[node] = parents[parents[node]]
    return count


@kernel
def connected_sets(count: int, first: Ints, second: Ints) -> Ints:
    """The set of each of `count` nodes when these pairs are joined, numbered by lowest member."""
    parents = np.arange(count).astype(np.int32)
    for k in range(first.size):
        union(parents, first[k], second[k])
    number_sets(parents)
    return parents
