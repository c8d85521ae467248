"""The step across an edge pixel, measured on the image: its size in dB, and its exact place."""

from functools import cache
from typing import NamedTuple

import numpy as np

from saredge_kernels.arrays import Bytes, Doubles, Floats, Ints, Longs
from saredge_kernels.codes import DIRECTION_STEPS, NODATA, OFFSET_STEPS, OFFSET_ZERO
from saredge_kernels.jit import inline, kernel

REACH = 7
"""No pixel that is read is further from the edge pixel, along a row or a column."""
SUMS = 5
"""For each edge pixel, over bands: a count, Σ dB², and Σ w, Σ w·place and Σ w·slope."""
_PIXELS = 24
_GAP, _MIDDLE, _LENGTH = 1.9, 3.2, 1.8
"""A patch is an ellipse, this much longer than wide, clear of the pixels that the edge mixes."""
_ACROSS, _ALONG = 3, 2
"""The radii of the window in which a step is placed."""
_DOUBT = 0.2
"""In pixels. A place with more noise than this is no better than the detector's."""
_DECIBELS = 10 / np.log(10)
_TURN = 2 * np.pi / DIRECTION_STEPS


class EdgePixels(NamedTuple):
    """The edge pixels of a layer, in reading order."""

    at: Longs
    """Flat indices of the layer."""
    directions: Bytes
    width: int
    top: int
    left: int
    """Where the layer starts in a band's array."""


@cache
def patches() -> Ints:
    """For each direction's code, the rows and columns from an edge pixel to its bright patch."""
    rows, columns = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1)
    angle = np.arange(DIRECTION_STEPS)[:, None] * _TURN
    across = columns * np.cos(angle) - rows * np.sin(angle)
    along = columns * np.sin(angle) + rows * np.cos(angle)
    distance = np.hypot(across - _MIDDLE, along / _LENGTH).round(6)
    nearest = np.argsort(np.where(across > _GAP, distance, np.inf), kind="stable")[:, :_PIXELS]
    return np.ascontiguousarray(np.stack([rows[nearest], columns[nearest]], 1), np.int32)


def edge_pixels(direction: Bytes, top: int, left: int) -> EdgePixels:
    """The pixels that have a direction, in a layer that starts at (top, left) of the bands."""
    at = np.flatnonzero(direction != NODATA)
    return EdgePixels(at, direction.ravel()[at], direction.shape[1], top, left)


@kernel
def add_band(band: Floats, edges: EdgePixels, offsets: Ints, placing: bool, sums: Doubles) -> None:
    """Add a band's steps to each edge pixel's `SUMS`. `offsets` is `patches()`, or a multiple."""
    height, width = band.shape
    reach, row = np.abs(offsets).max(), 0
    for k in range(edges.at.size):
        while edges.at[k] >= (row + 1) * edges.width:
            row += 1
        i, j = edges.top + row, edges.left + edges.at[k] - row * edges.width
        if band[i, j] != band[i, j]:
            continue
        code, ahead, behind, noise = edges.directions[k], np.nan, np.nan, np.nan
        if reach <= i < height - reach and reach <= j < width - reach:
            ahead, behind, noise = _whole_patches(band, i, j, offsets[code])
        if noise != noise:
            ahead, noise_ahead = _patch(band, i, j, offsets[code], 1)
            behind, noise_behind = _patch(band, i, j, offsets[code], -1)
            noise = noise_ahead + noise_behind
        if ahead > 0 and behind > 0:
            sums[k, 0] += 1
            sums[k, 1] += (_DECIBELS * np.log(np.float32(ahead / behind))) ** 2
        variance = (_ACROSS + 0.5) / (2 * _ALONG + 1) * noise / (ahead - behind) ** 2
        if placing and variance < _DOUBT**2:
            place, slope = _fit_line(band, i, j, _axis(code), ahead, behind)
            if abs(place) < 1.5:
                weight = 1 / (variance + 1e-8)
                sums[k, 2] += weight
                sums[k, 3] += weight * place
                sums[k, 4] += weight * slope


@inline
def _whole_patches(band: Floats, i: int, j: int, patch: Ints) -> tuple[float, float, float]:
    """Both patches' means and the sum of their variances, with no check: a hole gives NaN."""
    ahead = behind = squares = 0.0
    for k in range(_PIXELS):
        down, across = patch[0, k], patch[1, k]
        a = np.float64(band[np.uintp(i + down), np.uintp(j + across)])
        b = np.float64(band[np.uintp(i - down), np.uintp(j - across)])
        ahead, behind, squares = ahead + a, behind + b, squares + (a * a + b * b)
    ahead, behind = ahead * (1 / _PIXELS), behind * (1 / _PIXELS)
    return ahead, behind, abs(squares * (1 / _PIXELS) - ahead * ahead - behind * behind)


@inline
def _value(band: Floats, i: int, j: int) -> float:
    inside = np.uintp(i) < np.uintp(band.shape[0]) and np.uintp(j) < np.uintp(band.shape[1])
    return float(band[np.uintp(i), np.uintp(j)]) if inside else np.nan


@inline
def _patch(band: Floats, i: int, j: int, patch: Ints, side: int) -> tuple[float, float]:
    """The mean and variance of a patch's valid pixels. With none, the edge pixel stands for it."""
    total, squares, count = 0.0, 0.0, 0
    for k in range(patch.shape[1]):
        value = np.float64(_value(band, i + side * patch[0, k], j + side * patch[1, k]))
        if value == value:
            total, squares, count = total + value, squares + value * value, count + 1
    mean = total / count if count else np.float64(band[i, j])
    return mean, max(squares / count - mean * mean, 0.0) if count > 3 else np.inf


@inline
def _axis(code: int) -> tuple[int, int]:
    """The step in rows and columns that is nearest a direction."""
    quarter = (np.int64(code) + DIRECTION_STEPS // 8) // (DIRECTION_STEPS // 4) % 4
    return (0, -1, 0, 1)[quarter], (1, 0, -1, 0)[quarter]


@inline
def _fit_line(
    band: Floats, i: int, j: int, axis: tuple[int, int], ahead: float, behind: float
) -> tuple[float, float]:
    """Where a step crosses the axis, and how that moves with each pixel to the left; or NaN.

    A pixel's value tells what share of it lies ahead, so the sum along the axis places the step.
    """
    down, across = axis
    n = st = stt = sp = stp = 0.0
    for t in range(-_ALONG, _ALONG + 1):
        total = 0.0
        for s in range(-_ACROSS, _ACROSS + 1):
            total += _value(band, i + s * down - t * across, j + s * across + t * down) - behind
        place = _ACROSS + 0.5 - total / (ahead - behind)
        if place == place:
            n, st, stt, sp, stp = n + 1, st + t, stt + t * t, sp + place, stp + t * place
    if n <= _ALONG:
        return np.nan, np.nan
    slope = (n * stp - st * sp) / (n * stt - st * st)
    return (sp - slope * st) / n, slope


@kernel
def place(sums: Doubles, directions: Bytes, offsets: Bytes) -> None:
    """Move the codes of direction and offset towards the measured step, as far as it is sure."""
    for k in range(directions.size):
        if sums[k, 2] > 0:
            trust = max(1 - 1 / (_DOUBT * np.sqrt(sums[k, 2])), 0.0)
            slope, code = sums[k, 4] / sums[k, 2], np.int64(directions[k])
            quarter = DIRECTION_STEPS // 4
            turn = (code + quarter // 2) // quarter * quarter - np.arctan(slope) / _TURN - code
            offset = OFFSET_ZERO + OFFSET_STEPS * sums[k, 3] / sums[k, 2] / np.hypot(1, slope)
            directions[k] = round(code + trust * turn) % DIRECTION_STEPS
            moved = round(offsets[k] + trust * (offset - offsets[k]))
            offsets[k] = min(max(moved, 0), NODATA - 1)
