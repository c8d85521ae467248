"""Relaxation of the labels' probabilities (equation 9), in a strip narrow enough for the cache.

The iterations run as a wavefront: iteration k works k rows behind the local tests, so only
`iterations + 2` rows are ever held, twice. A row is 13 planes of probabilities and one of floors.

Probabilities are held between a floor and 1, which guards against underflow and lets a block
settle on exact values. A vector of blocks is skipped when no block in it or beside it changed
in the last iteration, for then it would only be given the same bits again.
"""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from saredge_kernels.arrays import Bytes, Floats, Ints, Longs
from saredge_kernels.codes import NODATA
from saredge_kernels.elementary import larger, log
from saredge_kernels.jit import inline, kernel
from saredge_kernels.native.lanes import LANES, Cursor, differing, unrolled
from saredge_kernels.native.processor import trailing_zeros
from saredge_kernels.relaxation.labels import LABELS, SCHEMES
from saredge_kernels.relaxation.quadruplets import (
    Tests,
    block_size,
    gather_sides,
    initial_probabilities,
)
from saredge_kernels.relaxation.support import support

f32 = np.float32

WIDTH = 256
"""The most blocks in a row. One bit for each vector of them must fit a 64-bit integer."""
FLOOR = 2.0**-44
"""The least probability."""
_ONE = 2.0**22
"""Stands for probability 1, so that a product of five lies within float32's normal range."""
_PITCH = WIDTH + LANES
_FLOORS = LABELS * _PITCH
_ROW = _FLOORS + _PITCH
_BATCH = 16
"""Rows that are tested at once. Row by row, the calls cost three times as much as the tests."""


def _update(scheme: str) -> Callable[[Floats, tuple[int, ...]], int]:
    """Update one vector of blocks by equation 9, giving a bit for each block that changed."""

    def update(above: Cursor, here: Cursor, below: Cursor, floors: Cursor, out: Cursor) -> Any:
        old, *neighbours = (
            [place[label * _PITCH + shift] for label in range(LABELS)]
            for place, shift in ((here, 0), (above, 0), (here, 1), (below, 0), (here, -1))
        )
        products = [p * q for p, q in zip(old, support(scheme, neighbours), strict=True)]
        # The excess lets a certain label reach exactly 1, however the division rounds.
        scale, floor = _ONE * (1 + 2.0**-22) / reduce(add, products), floors[_FLOORS]
        new = [(product * scale).at_least(floor).at_most(_ONE) for product in products]
        for label, probability in enumerate(new):
            out[label * _PITCH] = probability
        return differing(zip(new, old, strict=True))

    return unrolled(update)


_probabilistic, _dictionary, _clean = map(_update, SCHEMES)


@unrolled
def _fill(flat: Cursor, out: Cursor) -> None:
    """Give a vector of blocks the probabilities of one with no step, or their floors."""
    for label in range(LABELS):
        out[label * _PITCH] = flat[label * LANES].at_least(out[_FLOORS])


@unrolled
def _choose(here: Cursor, floors: Cursor, out: Cursor) -> None:
    """The most probable label of a vector of blocks, and the lowest of equals."""
    best, chosen = here[0], here[0] * 0.0
    for label in range(1, LABELS):
        probability = here[label * _PITCH]
        chosen = probability.if_above(best, float(label), chosen)
        best = probability.at_least(best)
    out[0] = floors[_FLOORS].if_above(_ONE / 2, float(NODATA), chosen)


@kernel
def relax(
    steps: Floats, tests: Tests, scheme: int, iterations: int, labels: Bytes, entropy: Floats
) -> None:
    """Label the middle of a strip, which must leave a rim of at least `iterations` blocks.

    `steps` holds each pixel's step to the next row, then to the next column; NaN where either
    pixel is nodata. A block with such a side keeps all its labels equally likely and is given
    255. `labels` takes the last iteration in its one plane. If `entropy` is not empty, both take
    a plane for every iteration from 0, with each block's entropy in bits.
    """
    rows, columns = steps.shape[1] - 1, steps.shape[2] - 1
    if columns > WIDTH:
        raise ValueError("the strip is too wide")
    ring, rim = iterations + 2, (columns - labels.shape[2]) // 2
    memory = np.full((2 * ring + 1) * _ROW + LANES, _ONE, np.float32)
    memory = memory[LANES - np.intp(memory.ctypes.data) // 4 % LANES :]  # align the vectors
    changed = np.empty((2, ring, 2), np.int64)
    for first in range(0, rows, _BATCH):
        last = min(first + _BATCH, rows)
        starts, places, sides = gather_sides(steps, first, last)
        found = initial_probabilities(sides, tests)
        for front in range(first, last):
            listed = starts[front - first], starts[front - first + 1]
            _start(memory, _place(ring, 0, front), steps, front, places, found, listed)
            for k in range(min(iterations, front // 2) + 1):
                row = front - k
                if k:
                    _iterate(memory, changed, scheme, k, row, columns)
                if rim <= row < rows - rim and (k == iterations or entropy.size):
                    here, plane = _place(ring, k, row), k if entropy.size else 0
                    _decide(memory, here, _place(ring, 0, row), rim, labels[plane, row - rim])
                    if entropy.size:
                        _entropy(memory, here + rim, entropy[k, row - rim])


@inline
def _place(ring: int, k: int, row: int) -> int:
    """Where iteration k of a row starts in memory. The first row of memory is scratch."""
    return (1 + k % 2 * ring + row % ring) * _ROW


@inline
def _start(
    memory: Floats, at: int, steps: Floats, row: int,
    places: Ints, found: Floats, listed: tuple[int, int],
) -> None:  # fmt: skip
    """Lay out a row's floors and initial probabilities. An untested block's floor is 1."""
    one, floor = f32(_ONE), f32(_ONE * FLOOR)
    left, top, bottom = steps[0, row], steps[1, row], steps[1, row + 1]
    floors = memory[at + _FLOORS :]
    for j in range(left.size - 1):
        floors[j] = floor if block_size(top[j], left[j], left[j + 1], bottom[j]) < np.inf else one
    for j in range(LABELS * LANES):
        memory[j] = found[j // LANES, -1] * one
    for j in range(0, left.size - 1, LANES):
        _fill(memory, (0, at + j))
    for n in range(*listed):
        block = at + places[n]
        for label in range(LABELS):
            memory[np.uintp(block + label * _PITCH)] = larger(
                found[label, np.uintp(n)] * one, floor
            )


@inline
def _iterate(memory: Floats, changed: Longs, scheme: int, k: int, row: int, columns: int) -> None:
    """Run iteration k of the relaxation on one row of blocks.

    For each row of the last two iterations, `changed` has a bit for each vector that changed, and
    then one for each vector beside a block that changed.
    """
    ring, last = changed.shape[1], 1 - k % 2
    active = (1 << -(-columns // LANES)) - 1
    if k > 1:
        vertical = changed[last, (row - 1) % ring, 0] | changed[last, (row + 1) % ring, 0]
        active &= vertical | changed[last, row % ring, 0] | changed[last, row % ring, 1]
    above, here = _place(ring, last, row - 1), _place(ring, last, row)
    below, floors, out = _place(ring, last, row + 1), _place(ring, 0, row), _place(ring, k, row)
    moved, beside = 0, 0
    while active:
        cell = trailing_zeros(active)
        j, active = LANES * cell, active & (active - 1)
        places = above + j, here + j, below + j, floors + j, out + j
        if scheme == 0:
            lanes = _probabilistic(memory, places)
        elif scheme == 1:
            lanes = _dictionary(memory, places)
        else:
            lanes = _clean(memory, places)
        moved |= (lanes != 0) << cell
        beside |= (lanes & 1) << cell >> 1 | lanes >> (LANES - 1) << cell << 1
    changed[k % 2, row % ring, 0], changed[k % 2, row % ring, 1] = moved, beside


@inline
def _decide(memory: Floats, here: int, floors: int, rim: int, out: Bytes) -> None:
    for j in range(0, out.size, LANES):
        _choose(memory, (here + rim + j, floors + rim + j, j))
    for j in range(out.size):
        out[j] = np.int32(memory[j])


@inline
def _entropy(memory: Floats, first: int, out: Floats) -> None:
    for j in range(out.size):
        total = f32(0)
        for label in range(LABELS):
            probability = memory[np.uintp(first + label * _PITCH + j)] * f32(1 / _ONE)
            total -= probability * log(probability)
        out[j] = total * f32(1 / np.log(2))
