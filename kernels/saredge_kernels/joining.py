"""Joining contours at junctions.

No label holds a junction, so a contour stops a few pixels short of the one that it meets.
"""

import numpy as np

from saredge_kernels.arrays import Bytes, Longs
from saredge_kernels.codes import NODATA
from saredge_kernels.jit import inline, kernel

_TRAIL = 5
"""How many pixels back from an end its heading is taken."""


def rim(longest: int) -> int:
    """How far an end looks."""
    return max(longest, _TRAIL)


def reach(longest: int) -> int:
    """How far a pixel of a bridge depends on the edges: to the end, and on to all that it saw."""
    return longest + rim(longest) if longest else 0


@kernel
def find_bridges(edges: Bytes, longest: int) -> Longs:
    """Straight bridges from each loose end to the nearest edge ahead, as pairs of flat indices.

    A pair is a new pixel and the end that it continues. `edges` is a layer's bytes, with a rim of
    nodata `rim(longest)` wide. No bridge starts beside nodata or crosses it.
    """
    flat, width = edges.reshape(-1), edges.shape[1]
    taken, ends = np.zeros(flat.size, np.bool_), np.empty(width - 2, np.bool_)
    found = []
    for i in range(1, edges.shape[0] - 1):
        _mark_ends(edges[i - 1], edges[i], edges[i + 1], ends)
        for j in range(ends.size):
            if ends[j]:
                end = i * width + j + 1
                down, across = _target(edges, i, j + 1, longest)
                if _is_clear(flat, width, end, down, across):
                    for k in range(1, max(abs(down), abs(across))):
                        pixel = end + _along(k, down, across, width)
                        if not (flat[pixel] or taken[pixel]):
                            taken[pixel] = True
                            found.append((pixel, end))
    pairs = np.empty((2, len(found)), np.int64)
    for k in range(len(found)):
        pairs[0, k], pairs[1, k] = found[k]
    return pairs


@inline
def _mark_ends(above: Bytes, here: Bytes, below: Bytes, out: Bytes) -> None:
    """An end has one neighbour, or two that touch each other."""
    for j in range(out.size):
        north, west, east, south = above[j + 1], here[j], here[j + 2], below[j + 1]
        nw, ne, sw, se = above[j], above[j + 2], below[j], below[j + 2]
        count = np.uint16(north + west + east + south + nw + ne + sw + se)
        paired = north & (nw | ne) | south & (sw | se) | west & (nw | sw) | east & (ne | se)
        out[j] = (here[j + 1] == 1) & (count == np.uint16(1 + (paired & 1)))


@inline
def _target(edges: Bytes, i: int, j: int, longest: int) -> tuple[int, int]:
    """The way to the edge ahead of least distance × (2 − cosine), or (0, 0) if none is in reach."""
    back_down, back_across = _trail(edges, i, j)
    length = np.sqrt(back_down * back_down + back_across * back_across)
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
