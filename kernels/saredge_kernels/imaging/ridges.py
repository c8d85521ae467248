"""Thinning: the pixels where a response is greatest across the edge, as a sparse list."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saredge_kernels.arrays import Bytes, Floats, Ints
from saredge_kernels.elementary import larger
from saredge_kernels.jit import inline, kernel
from saredge_kernels.native.processor import trailing_zeros

f32 = np.float32
Window = tuple[int, int, int, int]
"""top, left, bottom, right."""


class Ridges(NamedTuple):
    """Chosen pixels of a window, row by row: row i holds entries starts[i] to starts[i + 1]."""

    starts: Ints
    columns: Ints
    value: Floats
    nx: Floats
    """The unit vector to the brighter side: its part along rising columns."""
    ny: Floats
    """Its part along rising rows."""
    offset: Floats
    """From the pixel's centre to the edge, along that vector."""


def stacked(parts: Sequence[Ridges]) -> Ridges:
    """The ridges of windows that lie one under another."""
    counts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
    fields = list(zip(*parts, strict=True))[1:]
    return Ridges(np.cumsum(counts, dtype=np.int32), *map(np.concatenate, fields))


def reach(step: int) -> int:
    """How many pixels of the image `find_ridges` looks beyond its window."""
    return 1 if step == 1 else 6


@inline
def span(ridges: Ridges, i: int, left: int, right: int) -> tuple[int, int]:
    """The entries of row i from column `left` up to `right`."""
    first, last = np.intp(ridges.starts[i]), np.intp(ridges.starts[i + 1])
    while first < last and ridges.columns[first] < left:
        first += 1
    while first < last and ridges.columns[last - 1] >= right:
        last -= 1
    return int(first), int(last)


def find_ridges(
    response: Floats, gx: Floats, gy: Floats, step: int, window: Window, missing: Bytes, low: float
) -> Ridges:
    """The valid pixels of `window` whose response exceeds `low` and peaks along the gradient.

    The response has one pixel for every `step` (1 or 2) of the image, and at 2 is interpolated.
    The gradient may have either size. `window` is in the image's pixels, counted from the fields'
    corner. `missing` marks its nodata, and may be empty. The peak is sought along one axis: that
    leaves lines 8-connected, where interpolating along the gradient leaves staircases.
    """
    rows, width = window[2] - window[0], window[3] - window[1]
    starts = np.zeros(rows + 1, np.int32)
    columns = np.empty(rows * width + 1, np.int32)  # only the pages that are used get touched
    found = np.empty((4, columns.size), np.float32)
    _find_ridges(response, gx, gy, step, window, missing, float(low), starts, columns, found)
    return Ridges(starts, columns[: starts[-1]], *found[:, : starts[-1]])


@kernel
def _find_ridges(
    response: Floats, gx: Floats, gy: Floats, step: int, window: Window, missing: Bytes,
    low: float, starts: Ints, columns: Ints, found: Floats,
) -> None:  # fmt: skip
    top, left, bottom, right = window
    width, cell = right - left, step * response.shape[1] // gx.shape[1]
    lines = np.empty((3, step * response.shape[1] + 2), np.float32)
    scratch = np.empty(response.shape[1] + 4, np.float32)
    axis = np.empty(step * response.shape[1], np.uint8)
    flags = np.zeros(-(-width // 64) * 64, np.uint8)
    peaks, words = flags[:width], flags.view(np.uint64)
    for i in range(top - 1, top + 1):
        _fetch(response, i, step, scratch, lines[i % 3])
    count = 0
    for i in range(top, bottom):
        _fetch(response, i + 1, step, scratch, lines[(i + 1) % 3])
        above, below = lines[(i - 1) % 3, left + 1 :], lines[(i + 1) % 3, left + 1 :]
        here, row_x, row_y = lines[i % 3, left:], gx[i // cell], gy[i // cell]
        if i == top or i % cell == 0:
            _mark_axis(row_x, row_y, cell, axis)
        _mark_peaks(above, here, below, axis[left:], f32(low), peaks)
        if missing.size:
            holes = missing[i - top]
            for j in range(width):
                peaks[j] &= ~holes[j]
        first, count = count, count + _list_flags(words, columns[count:])
        _describe(above, here, below, row_x, row_y, left, cell, columns[first:count], found, first)
        starts[i - top + 1] = count


@kernel
def _fetch(field: Floats, i: int, step: int, scratch: Floats, line: Floats) -> None:
    """Row i of the image's response, between two zeros. Rows beyond the field are zero too."""
    rows, columns = field.shape
    out = line[1:]
    line[0] = line[-1] = 0
    if not 0 <= i < step * rows:
        line[:] = 0
    elif step == 1:
        row = field[i]
        for j in range(columns):
            out[j] = row[j]
    else:
        near, towards = i // 2, 1 if i % 2 else -1
        a, b = field[min(max(near - towards, 0), rows - 1)], field[near]
        c = field[min(max(near + towards, 0), rows - 1)]
        d = field[min(max(near + 2 * towards, 0), rows - 1)]
        s = scratch[2:]
        for j in range(columns):
            s[j] = _cubic(a[j], b[j], c[j], d[j])
        scratch[0] = scratch[1] = s[0]
        s[columns] = s[columns + 1] = s[columns - 1]
        for j in range(columns):
            out[2 * j] = _cubic(scratch[j + 3], scratch[j + 2], scratch[j + 1], scratch[j])
            out[2 * j + 1] = _cubic(scratch[j + 1], scratch[j + 2], scratch[j + 3], scratch[j + 4])


@inline
def _cubic(a: f32, b: f32, c: f32, d: f32) -> f32:
    """The cubic through four values, a quarter of the way from b to c.

    A sum that starts with two products is contracted one way in vectors and another way alone.
    """
    return b + f32(-7 / 128) * (a - b) + f32(35 / 128) * (c - b) + f32(-5 / 128) * (d - b)


@inline
def _mark_axis(gx: Floats, gy: Floats, step: int, axis: Bytes) -> None:
    if step == 1:
        for j in range(gx.size):
            axis[j] = _axis(gx[j], gy[j])
    else:
        pairs = axis.view(np.uint16)
        for j in range(gx.size):
            pairs[j] = np.uint16(0x0101) * _axis(gx[j], gy[j])


@inline
def _axis(x: f32, y: f32) -> np.uint8:
    """The axis nearest a gradient: 0 for the column, 2 for the row, and 1 near a diagonal."""
    return np.uint8(abs(x) >= f32(0.5) * abs(y)) + np.uint8(f32(0.5) * abs(x) >= abs(y))


@inline
def _is_along_row(axis: np.uint8, sideways: f32, upright: f32) -> bool:
    """Whether to seek the peak along the row, given the sum of the neighbours on each axis.

    Near a diagonal the ridge's own slant decides. The gradient's left gaps in most closed shapes.
    """
    return bool((axis == 2) | ((axis == 1) & (sideways <= upright)))


@inline
def _mark_peaks(
    above: Floats, here: Floats, below: Floats, axis: Bytes, low: f32, peaks: Bytes
) -> None:
    """Flag a row's pixels that exceed `low` and peak across the edge.

    Both axes are loaded at every pixel: choosing the axis first stops the loop vectorising.
    """
    for j in range(peaks.size):
        west, middle, east, north, south = here[j], here[j + 1], here[j + 2], above[j], below[j]
        in_row = _is_along_row(axis[j], west + east, north + south)
        before, after = west if in_row else north, east if in_row else south
        peaks[j] = (middle > low) & _is_peak(before, middle, after)


@inline
def _is_peak(before: f32, middle: f32, after: f32) -> bool:
    """Whether the middle value peaks. The last test rejects rounding on a noise-free ramp."""
    return bool((middle > before) & (middle >= after) & (before + after < f32(1.9999) * middle))


@inline
def _list_flags(words: NDArray[np.uint64], out: Ints) -> int:
    """List the bytes that hold 1, 64 at a time. `out` needs room for one entry more.

    Writing six places whether or not there are as many spares a mispredicted branch each time.
    """
    count, squeeze, zero, one = 0, np.uint64(0x0102040810204080), np.uint64(0), np.uint64(1)
    for w in range(words.size // 8):
        mask = zero
        for k in range(8):
            mask |= (words[8 * w + k] * squeeze) >> np.uint64(56) << np.uint64(8 * k)
        while True:
            for _ in range(6):
                out[np.uintp(count)] = 64 * w + np.int64(trailing_zeros(mask))
                count += mask != zero
                mask &= mask - one
            if mask == zero:
                break
    return count


@inline
def _describe(
    above: Floats, here: Floats, below: Floats, gx: Floats, gy: Floats,
    left: int, step: int, columns: Ints, found: Floats, first: int,
) -> None:  # fmt: skip
    """Value, direction and offset of a row's peaks. A parabola through three values places each."""
    value, nx, ny, offset = found[0, first:], found[1, first:], found[2, first:], found[3, first:]
    for k in range(columns.size):
        j = np.uint32(columns[k])
        cell = np.uintp((j + left) >> (step - 1))
        x, y, middle = gx[cell], gy[cell], here[j + 1]
        sideways, upright = here[j] + here[j + 2], above[j] + below[j]
        in_row = _is_along_row(_axis(x, y), sideways, upright)
        rise = (here[j + 2] - here[j]) * x if in_row else (below[j] - above[j]) * y
        value[k], nx[k], ny[k] = middle, x, y
        offset[k] = f32(0.5) * rise / (middle + middle - (sideways if in_row else upright))
    for k in range(columns.size):
        scale = _inverse_length(nx[k], ny[k])
        nx[k], ny[k], offset[k] = nx[k] * scale, ny[k] * scale, offset[k] * scale


def gather(chosen: Bytes, value: Floats, gx: Floats, gy: Floats, offset: Floats) -> Ridges:
    """The pixels that a method has chosen by its own rule, from fields of the window's shape."""
    count = np.count_nonzero(chosen)
    starts, columns = np.zeros(len(chosen) + 1, np.int32), np.empty(count, np.int32)
    ridges = Ridges(starts, columns, *np.empty((4, count), np.float32))
    _gather(chosen.view(np.uint8), value, gx, gy, offset, ridges)
    return ridges


@kernel
def _gather(
    chosen: Bytes, value: Floats, gx: Floats, gy: Floats, offset: Floats, out: Ridges
) -> None:
    k = 0
    for i in range(chosen.shape[0]):
        for j in range(chosen.shape[1]):
            if chosen[i, j]:
                scale = _inverse_length(gx[i, j], gy[i, j])
                out.columns[k], out.value[k], out.offset[k] = j, value[i, j], offset[i, j]
                out.nx[k], out.ny[k] = gx[i, j] * scale, gy[i, j] * scale
                k += 1
        out.starts[i + 1] = k


@inline
def _inverse_length(x: f32, y: f32) -> f32:
    return f32(f32(1) / np.sqrt(larger(x * x + y * y, f32(1e-30))))
