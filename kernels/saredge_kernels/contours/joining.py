"""Tying up loose ends: bridges to the contour ahead, and the removal of stray fragments.

No label holds a junction, so a contour stops a few pixels short of the one that it meets. And
relaxation settles an end where it finds it, so it seldom removes a fragment of several pixels.
"""

import numpy as np

from saredge_kernels.arrays import Bytes, Flags, Longs
from saredge_kernels.codes import NODATA
from saredge_kernels.jit import inline, kernel

_TRAIL = 5
"""How many pixels back from an end its heading is taken."""


def rim(longest: int) -> int:
    """How many pixels from a loose end the search for a bridge reads."""
    return max(longest, _TRAIL)


def reach(longest: int) -> int:
    """How far a pixel of a bridge depends on the edges: to the end, and on to all that it saw."""
    return longest + rim(longest) if longest else 0


def loose_ends(edges: Bytes) -> Longs:
    """The flat indices of the edge pixels with no neighbour, one, or two that touch each other.

    A pixel beside nodata is no end: its contour may run on unseen.
    """
    marks = np.zeros(edges.shape, np.bool_)
    _mark_ends(edges, marks)
    return np.flatnonzero(marks)


@kernel
def find_bridges(edges: Bytes, ends: Longs, longest: int) -> Longs:
    """Straight bridges from each loose end to the nearest edge ahead, as pairs of flat indices.

    A pair is a new pixel and the end that it continues. `edges` is a layer's bytes, with a rim of
    nodata `rim(longest)` wide. No bridge crosses nodata. Where bridges cross, a pixel comes twice.
    """
    flat, width = edges.reshape(-1), edges.shape[1]
    pairs, count = np.empty((2, ends.size * longest), np.int64), 0
    for end in ends:
        down, across = _target(edges, end // width, end % width, longest)
        if _is_clear(flat, width, end, down, across):
            for k in range(1, max(abs(down), abs(across))):
                pairs[0, count], pairs[1, count] = end + _along(k, down, across, width), end
                count += flat[pairs[0, count]] == 0
    return pairs[:, :count]


@kernel
def find_fragments(edges: Bytes, strength: Bytes, ends: Longs, shortest: int, strong: int) -> Longs:
    """The flat indices of the contours with a loose end, too few pixels and no strong one.

    A pixel's fate depends on the edges within `shortest` of it. `edges` has a rim of nodata.
    """
    flat, codes, width = edges.reshape(-1), strength.reshape(-1), edges.shape[1]
    found, first = np.empty(ends.size * shortest + 8, np.int64), 0
    for end in ends:
        found[first], done, count = end, first, first + 1
        while done < count < first + shortest and codes[found[done]] < strong:
            for row in range(found[done] - width, found[done] + width + 1, width):
                for pixel in range(row - 1, row + 2):
                    if flat[pixel] == 1 and not _holds(found, first, count, pixel):
                        found[count] = pixel
                        count += 1
            done += 1
        if done == count:
            first = count
    return found[:first]


@inline
def _holds(pixels: Longs, first: int, last: int, pixel: int) -> bool:
    held = False
    for k in range(first, last):
        held |= pixels[k] == pixel
    return held


@kernel
def _mark_ends(edges: Bytes, marks: Flags) -> None:
    for i in range(1, edges.shape[0] - 1):
        above, here, below, out = edges[i - 1], edges[i], edges[i + 1], marks[i, 1:]
        for j in range(here.size - 2):
            north, west, east, south = above[j + 1], here[j], here[j + 2], below[j + 1]
            nw, ne, sw, se = above[j], above[j + 2], below[j], below[j + 2]
            count = np.uint16(north + west + east + south + nw + ne + sw + se)
            paired = north & (nw | ne) | south & (sw | se) | west & (nw | sw) | east & (ne | se)
            out[j] = (here[j + 1] == 1) & (count <= np.uint16(1 + (paired & 1)))


@inline
def _target(edges: Bytes, i: int, j: int, longest: int) -> tuple[int, int]:
    """The step to the edge ahead of least distance × (2 − cosine), or (0, 0) if none is near.

    A lone pixel has no heading, so nothing is ahead of it.
    """
    back_down, back_across = _trail(edges, i, j)
    length = np.sqrt(max(back_down * back_down + back_across * back_across, 1))
    best, way = longest + 0.5, (0, 0)
    for down in range(-longest, longest + 1):
        for across in range(-longest, longest + 1):
            if edges[i + down, j + across] == 1 and max(abs(down), abs(across)) > 1:
                ahead = -(down * back_down + across * back_across) / length
                cost = 2 * np.sqrt(down * down + across * across) - ahead
                if ahead > 0 and cost < best:
                    best, way = cost, (down, across)
    return way


@inline
def _trail(edges: Bytes, i: int, j: int) -> tuple[int, int]:
    """Where a walk from an end arrives, each step to the edge pixel farthest from it."""
    down, across = 0, 0
    for _ in range(_TRAIL):
        last_down, last_across = down, across
        for a in range(last_down - 1, last_down + 2):
            for b in range(last_across - 1, last_across + 2):
                if edges[i + a, j + b] == 1 and a * a + b * b > down * down + across * across:
                    down, across = a, b
    return down, across


@inline
def _is_clear(flat: Bytes, width: int, end: int, down: int, across: int) -> bool:
    clear = True
    for k in range(1, max(abs(down), abs(across))):
        clear &= flat[end + _along(k, down, across, width)] != NODATA
    return clear


@inline
def _along(k: int, down: int, across: int, width: int) -> int:
    """The flat offset of a line's kth pixel. Halves round up, so both ends draw the same line."""
    count = max(abs(down), abs(across))
    return (2 * k * down + count) // (2 * count) * width + (2 * k * across + count) // (2 * count)
