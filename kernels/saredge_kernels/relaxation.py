"""Relaxation of the labels' probabilities (equation 9), in a strip narrow enough for the cache.

The iterations run as a wavefront: iteration k works k rows behind the local tests, so only
`iterations + 2` rows are ever held, twice. A row is 13 planes of probabilities and one of floors.

Probabilities are held between a floor and 1, which guards against underflow and lets a block
settle on exact values. A vector of blocks is skipped when neither it nor its neighbours changed
in the last iteration, for then it would only be given the same bits again.
"""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.codes import NODATA
from saredge_kernels.elementary import log
from saredge_kernels.jit import inline, kernel
from saredge_kernels.labels import LABELS, SCHEMES
from saredge_kernels.lanes import LANES, Place, any_differ, unrolled
from saredge_kernels.quadruplets import Tests, initial_probabilities
from saredge_kernels.support import support

f32 = np.float32

WIDTH = 256
"""The most blocks in a row. One bit for each vector of them must fit a 64-bit integer."""
FLOOR = 2.0**-44
"""The least probability."""
_ONE = 2.0**22
"""Stands for probability 1, so that a product of five lies within float32's normal range."""
_PITCH = WIDTH + LANES
_ROW = (LABELS + 1) * _PITCH


def _update(scheme: str) -> Callable[[Floats, tuple[int, ...]], bool]:
    """Equation 9 for one vector of blocks. It says whether anything changed."""

    def update(above: Place, here: Place, below: Place, floors: Place, out: Place) -> Any:
        old, *neighbours = (
            [place[label * _PITCH + shift] for label in range(LABELS)]
            for place, shift in ((here, 0), (above, 0), (here, 1), (below, 0), (here, -1))
        )
        products = [p * q for p, q in zip(old, support(scheme, neighbours), strict=True)]
        # The excess lets a certain label reach exactly 1, however the division rounds.
        scale, floor = _ONE * (1 + 2.0**-22) / reduce(add, products), floors[LABELS * _PITCH]
        new = [(product * scale).at_least(floor).at_most(_ONE) for product in products]
        for label, probability in enumerate(new):
            out[label * _PITCH] = probability
        return any_differ(zip(new, old, strict=True))

    return unrolled(update)


_probabilistic, _dictionary, _clean = map(_update, SCHEMES)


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
    memory = np.full(2 * ring * _ROW + LANES, _ONE, np.float32)
    state = memory[LANES:].reshape(2, ring, LABELS + 1, _PITCH)
    changed = np.zeros((2, ring), np.int64)
    everywhere = (1 << -(-columns // LANES)) - 1
    sides, found = np.empty((4, _PITCH), np.float32), np.empty((LABELS, _PITCH), np.float32)
    for front in range(rows):
        _start(steps, front, tests, sides, found, state[0, front % ring])
        for k in range(min(iterations, front // 2) + 1):
            row = front - k
            if k:
                last = changed[1 - k % 2]
                here = last[row % ring]
                near = (
                    here | here << 1 | here >> 1 | last[(row - 1) % ring] | last[(row + 1) % ring]
                )
                active = everywhere if k == 1 else everywhere & near
                changed[k % 2, row % ring] = _iterate(memory, ring, scheme, k, row, active)
            if rim <= row < rows - rim and (k == iterations or entropy.size):
                now, plane = state[k % 2, row % ring], k if entropy.size else 0
                floors = state[0, row % ring, LABELS]
                _decide(now, floors, rim, found[0], labels[plane, row - rim])
                if entropy.size:
                    _entropy(now, rim, entropy[k, row - rim])


@kernel
def _start(
    steps: Floats, row: int, tests: Tests, sides: Floats, found: Floats, out: Floats
) -> None:
    """A row's initial probabilities. Blocks with no step on any side share one test."""
    left, top, bottom = steps[0, row], steps[1, row], steps[1, row + 1]
    right, floors = left[1:], out[LABELS]
    size, places = found[0], np.empty(WIDTH + 1, np.uint32)
    for j in range(right.size):
        size[j] = abs(top[j]) + abs(left[j]) + abs(right[j]) + abs(bottom[j])
        floors[j] = f32(_ONE * FLOOR) if size[j] < np.inf else f32(_ONE)
    count = 0
    for j in range(right.size):
        places[np.uintp(count)] = j
        count += (size[j] > 0) & (size[j] < np.inf)
    for n in range(count):
        at = places[n]
        sides[0, n], sides[1, n], sides[2, n], sides[3, n] = (
            top[at],
            left[at],
            right[at],
            bottom[at],
        )
    padded = (count // LANES + 1) * LANES
    sides[:, count:padded] = 0
    initial_probabilities(sides, padded, tests, found)
    for label in range(LABELS):
        plane, values = out[label], found[label]
        for n in range(padded):
            values[n] = max(values[n] * f32(_ONE), f32(_ONE * FLOOR))
        flat = values[count]
        for j in range(WIDTH):
            plane[j] = flat if flat > floors[j] else floors[j]
        for n in range(count):
            plane[places[n]] = values[n]


@inline
def _iterate(memory: Floats, ring: int, scheme: int, k: int, row: int, active: int) -> int:
    """Iteration k of a row's `active` vectors, a bit for each. Gives those that changed."""
    source = (1 - k % 2) * ring
    above, below = (source + (row - 1) % ring) * _ROW, (source + (row + 1) % ring) * _ROW
    floors, here = row % ring * _ROW, (source + row % ring) * _ROW
    out = floors + k % 2 * ring * _ROW
    changed, cell = 0, 0
    while active >> cell:
        if active >> cell & 1:
            j = LANES * (cell + 1)
            places = above + j, here + j, below + j, floors + j, out + j
            if scheme == 0:
                changed |= _probabilistic(memory, places) << cell
            elif scheme == 1:
                changed |= _dictionary(memory, places) << cell
            else:
                changed |= _clean(memory, places) << cell
        cell += 1
    return changed


@inline
def _decide(state: Floats, floors: Floats, first: int, best: Floats, out: Bytes) -> None:
    """The most probable label of each block from `first` on; the lowest of equals."""
    chosen, held = np.zeros(WIDTH, np.int32), floors[first:]
    best[:] = 0
    for label in range(LABELS):
        plane = state[label]
        for j in range(WIDTH):
            better = plane[j] > best[j]
            best[j] = plane[j] if better else best[j]
            chosen[j] = np.int32(label) if better else chosen[j]
    inner = chosen[first:]
    for j in range(out.size):
        out[j] = np.int32(NODATA) if held[j] == f32(_ONE) else inner[j]


@inline
def _entropy(state: Floats, first: int, out: Floats) -> None:
    out[:] = 0
    for label in range(LABELS):
        plane = state[label, first:]
        for j in range(out.size):
            probability = plane[j] * f32(1 / _ONE)
            out[j] -= probability * log(probability) * f32(1 / np.log(2))
