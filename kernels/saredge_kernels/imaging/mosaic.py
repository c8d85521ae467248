"""Compares and blends the scenes of a mosaic.

Scenes are compared by patches of 4×4 pixels. Their gains and weights vary by cells of 16×16.
"""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import exp, larger, log, smaller
from saredge_kernels.jit import inline, kernel

f32 = np.float32

PATCH = 4
CELL = 16
_PATCHES = CELL // PATCH
_FEWEST_PIXELS = 13
"""A patch may lack scattered pixels, but not a row or column."""


@kernel
def patch_levels(values: Floats, top: int, left: int, linear: bool, levels: Floats) -> None:
    """The logarithm of each patch's mean, or the mean if `linear`. NaN if it is not whole.

    The first value lies at pixel (`top`, `left`) of `levels`, which comes filled with NaN.
    """
    first, lead = -(-top // PATCH), -(-left // PATCH)
    width = (left + values.shape[1]) // PATCH - lead
    if width <= 0:
        return
    sums, counts = np.empty(PATCH * width, f32), np.empty(PATCH * width, f32)
    for row in range(first, (top + values.shape[0]) // PATCH):
        sums[:], counts[:] = 0, 0
        for y in range(PATCH * row - top, PATCH * (row + 1) - top):
            line = values[y, PATCH * lead - left :]
            for x in range(PATCH * width):
                value = line[x]
                sums[x] += value if value == value else f32(0)
                counts[x] += f32(1) if value == value else f32(0)
        out = levels[row, lead:]
        for x in range(width):
            count = _sum_of_four(counts, x)
            mean = _sum_of_four(sums, x) / count if count >= _FEWEST_PIXELS else f32(np.nan)
            out[x] = mean if linear else log(mean)


@inline
def _sum_of_four(line: Floats, x: int) -> f32:
    return f32((line[4 * x] + line[4 * x + 1]) + (line[4 * x + 2] + line[4 * x + 3]))


@kernel
def count_patches(levels: Floats, counts: Floats) -> None:
    """Add each cell's number of valid patches to `counts`."""
    for y in range(levels.shape[0]):
        line, out = levels[y], counts[y // _PATCHES]
        for x in range(out.size):
            for k in range(_PATCHES):
                out[x] += f32(1) if line[_PATCHES * x + k] == line[_PATCHES * x + k] else f32(0)


@kernel
def compare(one: Floats, other: Floats, across: bool, sums: Floats) -> None:
    """Add, for each cell, its patches that both scenes have, their step other − one, and level.

    With `across`, a patch that only `one` has is compared with a patch beside it that only `other`
    has, so that scenes which merely abut have steps too. A patch that the join cuts is skipped.
    """
    for y in range(one.shape[0]):
        for x in range(one.shape[1]):
            own, facing = one[y, x], other[y, x]
            if across and own == own and facing != facing:
                facing = _beside(one, other, y, x)
            if own == own and facing == facing:
                row, column = y // _PATCHES, x // _PATCHES
                sums[0, row, column] += f32(1)
                sums[1, row, column] += facing - own
                sums[2, row, column] += f32(0.5) * (facing + own)


@inline
def _beside(one: Floats, other: Floats, y: int, x: int) -> f32:
    for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
        for distance in (1, 2):
            row, column = y + distance * down, x + distance * right
            inside = 0 <= row < one.shape[0] and 0 <= column < one.shape[1]
            if not inside or one[row, column] == one[row, column]:
                break
            if other[row, column] == other[row, column]:
                return f32(other[row, column])
    return f32(np.nan)


@kernel
def median_steps(counts: Floats, steps: Floats, radius: int, out: Floats) -> None:
    """Each cell's sum of steps, were its mean step the median of those in the square round it."""
    found = np.empty((2 * radius + 1) ** 2, f32)
    for y in range(counts.shape[0]):
        for x in range(counts.shape[1]):
            size = 0
            for row in range(max(y - radius, 0), min(y + radius + 1, counts.shape[0])):
                for column in range(max(x - radius, 0), min(x + radius + 1, counts.shape[1])):
                    if counts[y, x] and counts[row, column]:
                        _insert(found, size, steps[row, column] / counts[row, column])
                        size += 1
            out[y, x] = counts[y, x] * found[size // 2] if size else f32(0)


@inline
def _insert(ordered: Floats, size: int, value: f32) -> None:
    while size and ordered[size - 1] > value:
        ordered[size] = ordered[size - 1]
        size -= 1
    ordered[size] = value


@kernel
def scatter(counts: Floats, steps: Floats, taps: Floats, spread: Floats) -> None:
    """Add the full convolutions of `counts` and `steps` with `taps` to the planes of `spread`."""
    for y in range(counts.shape[0]):
        for x in range(counts.shape[1]):
            count, step = counts[y, x], steps[y, x]
            for row in range(taps.shape[0] if count else 0):
                below, above, line = spread[0, y + row, x:], spread[1, y + row, x:], taps[row]
                for column in range(line.size):
                    below[column] += count * line[column]
                    above[column] += step * line[column]


@kernel
def exponentiate(values: Floats) -> None:
    """Replace each of a row of values by its exponential, which is exactly 1 for 0."""
    for n in range(values.size):
        values[n] = exp(values[n])


@kernel
def blend(
    values: Floats,
    fields: Floats,
    corner: tuple[int, int],
    linear: bool,
    place: tuple[int, int],
    mean: Floats,
    total: Floats,
) -> None:
    """Add a scene to a running weighted mean, in which a pixel that comes alone is not rounded.

    Args:
        values: the scene's pixels, NaN for nodata.
        fields: its gain, or its offset if `linear`, and its weight, at the centres of cells.
        corner: where the first value lies among the cells, in pixels: at least half a cell in.
        place: where it lies in `mean`, and in `total`, the sum of the weights so far.
    """
    width = values.shape[1]
    rows, held = np.empty((4, width), f32), -1
    for y in range(values.shape[0]):
        cell, share = _between(corner[0] + y)
        if cell != held:
            held = cell
            for n in range(4):
                _widen(fields[n // 2, cell + n % 2], corner[1], rows[n])
        line, out, sums = values[y], mean[place[0] + y, place[1] :], total[place[0] + y, place[1] :]
        gains, next_gains, weights, next_weights = rows[0], rows[1], rows[2], rows[3]
        for x in range(width):
            gain = gains[x] + share * (next_gains[x] - gains[x])
            weight = weights[x] + share * (next_weights[x] - weights[x])
            value, former, before = line[x] + gain if linear else line[x] * gain, out[x], sums[x]
            mixed = former + (value - former) * (weight / (before + weight))
            mixed = larger(mixed, smaller(value, former)) if before > 0 else value
            out[x] = mixed if value == value else former
            sums[x] = before + weight if value == value else before


@inline
def _between(pixel: int) -> tuple[int, f32]:
    """The cell whose centre lies before a pixel, and the share of the way to the next."""
    shifted = pixel - CELL // 2
    return shifted // CELL, (f32(shifted % CELL) + f32(0.5)) / f32(CELL)


@inline
def _widen(cells: Floats, start: int, pixels: Floats) -> None:
    for x in range(pixels.size):
        cell, share = _between(start + x)
        pixels[x] = cells[cell] + share * (cells[cell + 1] - cells[cell])
