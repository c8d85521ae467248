"""The graph of regions: a row of integer sums for each region, and one for each shared border.

Integers add up alike in any order, so a graph is the same however its pixels were tiled. A
*crack* is the side that two neighbouring pixels share.
"""

from typing import Any

import numpy as np

from saredge_kernels.arrays import Bytes, Ints, Longs
from saredge_kernels.elementary import exp
from saredge_kernels.jit import inline, kernel
from saredge_kernels.regions.basins import NONE

f32 = np.float32

FIRST, AREA, ROWS, COLUMNS, POWER, GROUPS = range(6)
"""A region's columns: its first pixel in raster order; its pixels, with the sums of their rows,
columns and power; then from `GROUPS` on, three for each group of bands."""
COUNT, LOGS, SQUARES = range(3)
"""A group's columns: its valid values, and the sums of their logarithms and of those squared."""
NO_PIXEL = np.iinfo(np.int64).max
LOG_STEPS, POWER_STEPS = 256, 2**18
"""Integer steps in one unit of a logarithm, and in the scene's reference power."""

A, B, LENGTH, EVIDENCE, RANK = range(5)
"""A border's columns: its regions, the lower first; its cracks, the sum of their probabilities of
an edge, and the greatest of their ranks, which are all different and so break every tie."""
EVIDENCE_STEPS = 1024
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
"""Odd, so that multiplying by it maps different numbers to different ones."""


@inline
def new_table(count: int) -> Ints:
    """An empty hash table of borders, which so many leave at least half empty."""
    size = 16
    while size < 2 * count:
        size *= 2
    return np.full(size, NONE, np.int32)


@inline
def slot_of(table: Ints, borders: Longs, a: int, b: int) -> int:
    """Where the border between regions a < b is in the table, or where it would go."""
    mask = table.size - 1
    slot = np.int64((np.uint64(a) * _SCRAMBLE + np.uint64(b)) * _SCRAMBLE >> np.uint64(32)) & mask
    while table[slot] != NONE and (borders[table[slot], A] != a or borders[table[slot], B] != b):
        slot = (slot + 1) & mask
    return int(slot)


@inline
def add_to_border(borders: Longs, k: int, length: int, evidence: int, rank: Any) -> None:
    borders[k, LENGTH] += length
    borders[k, EVIDENCE] += evidence
    borders[k, RANK] = max(borders[k, RANK], rank)


@inline
def add_to_region(target: Longs, source: Longs) -> None:
    target[FIRST] = min(target[FIRST], source[FIRST])
    for column in range(AREA, target.size):
        target[column] += source[column]


@inline
def _border(table: Ints, borders: Longs, count: int, one: int, other: int) -> int:
    """The row of a border. A new one takes row `count`."""
    a, b = min(one, other), max(one, other)
    slot = slot_of(table, borders, a, b)
    if table[slot] == NONE:
        table[slot] = count
        borders[count, A], borders[count, B] = a, b
        borders[count, LENGTH:] = 0
    return int(table[slot])


@kernel
def find_borders(
    labels: Ints,
    count: int,
    core: tuple[int, int, int, int, int],
    near: Bytes,
    cells: tuple[int, int, int],
    odds: tuple[float, float],
) -> Longs:
    """The borders of `count` basins, from the right and lower cracks of a tile's core.

    Args:
        core: its rows and columns, then its top and left in an image of the last number's width.
        near: codes of the log odds that an edge is near, on a coarser grid.
        cells: the core's top and left in pixels from that grid's corner, and log2 of a cell's side.
        odds: the log odds are code × the first + the second.
    """
    rows, columns, top, left, width = core
    borders = np.empty((3 * count + 1, 5), np.int64)  # a planar graph has fewer
    table, found = new_table(len(borders)), 0
    for i in range(rows):
        for down in range(min(2, len(labels) - i)):
            own, beside = labels[i], labels[i + down, 1 - down :]
            a = b = k = NONE
            for j in range(min(columns, beside.size)):
                if own[j] == beside[j] or own[j] == NONE or beside[j] == NONE:
                    continue
                if own[j] != a or beside[j] != b:
                    a, b = own[j], beside[j]
                    k = _border(table, borders, found, a, b)
                    found = max(found, k + 1)
                y, x = i + down, j + 1 - down
                code = f32(_near(near, cells, i, j)) + f32(_near(near, cells, y, x))
                crack = np.uint64(2 * ((top + i) * width + left + j) + down)
                rank = np.int64(crack * _SCRAMBLE & np.uint64(NO_PIXEL))
                add_to_border(borders, k, 1, _evidence(code * f32(0.5), odds), rank)
    return borders[:found].copy()


@inline
def _near(near: Bytes, cells: tuple[int, int, int], i: int, j: int) -> np.uint8:
    top, left, shift = cells
    code: np.uint8 = near[np.uintp((top + i) >> shift), np.uintp((left + j) >> shift)]
    return code


@inline
def _evidence(code: f32, odds: tuple[float, float]) -> int:
    step, offset = odds
    logit = code * f32(step) + f32(offset)
    return int(f32(EVIDENCE_STEPS) / (f32(1) + exp(-logit)) + f32(0.5))


@kernel
def contract(regions: Longs, borders: Longs, owners: Ints, count: int) -> tuple[Longs, Longs]:
    """The graph in which each region has become part of its owner, one of `count`."""
    merged = np.zeros((count, regions.shape[1]), np.int64)
    merged[:, FIRST] = NO_PIXEL
    for node in range(len(regions)):
        add_to_region(merged[owners[node]], regions[node])
    shared = np.empty_like(borders)
    table, found = new_table(len(borders)), 0
    for border in borders:
        a, b = owners[border[A]], owners[border[B]]
        if a != b:
            k = _border(table, shared, found, a, b)
            found = max(found, k + 1)
            add_to_border(shared, k, border[LENGTH], border[EVIDENCE], border[RANK])
    return merged, shared[:found].copy()
