"""Turns a mask of edge pixels into a graph one pixel wide.

A pixel's neighbourhood is a byte: bit k is the neighbour k × 45° anticlockwise from the right.
"""

import numpy as np

from saredge_kernels.arrays import Bytes, Longs
from saredge_kernels.jit import inline, kernel

PEELS = 16
"""Each peel takes one layer from two sides of a stroke, so strokes this wide become lines."""
SPUR = 3
"""A dead end of this many pixels or fewer does not split the line that it hangs from."""
TIDYING_PEELS = 2
REACH = PEELS + (2 * SPUR + 1) + TIDYING_PEELS + 1
"""How far a pixel's links depend on the mask."""

_BITS = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)


def _removable(x: np.ndarray) -> np.ndarray:
    """Whether Guo and Hall's (1989) algorithm A1 removes a pixel, in its upper right peel."""
    sides, after, before = x[:, ::2], x[:, 1::2], np.roll(x, 1, axis=1)[:, ::2]
    crossings = (~sides & (after | np.roll(sides, -1, axis=1))).sum(axis=1)
    pairs = np.minimum((sides | after).sum(axis=1), (sides | before).sum(axis=1))
    sheltered = (x[:, 1] | x[:, 2] | ~x[:, 7]) & x[:, 0]
    return np.asarray((crossings == 1) & (pairs >= 2) & (pairs <= 3) & ~sheltered)


def _linked(x: np.ndarray) -> np.ndarray:
    """The neighbours that a pixel links to: no corner one to which a side neighbour leads."""
    bypassed = (np.roll(x, 1, axis=1) | np.roll(x, -1, axis=1)) & (np.arange(8) % 2 == 1)
    return np.packbits(x & ~bypassed, axis=1, bitorder="little").ravel()


_REMOVABLE = np.stack([_removable(_BITS), _removable(np.roll(_BITS, 4, axis=1))])
LINKS = _linked(_BITS)
"""The links of a pixel, by its neighbourhood."""
DEGREE = _BITS.sum(axis=1).astype(np.uint8)
FIRST_BIT = _BITS.argmax(axis=1).astype(np.uint8)


def steps(width: int) -> Longs:
    """The change of flat index towards each of the eight neighbours."""
    return np.array([1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1], np.int64)


def skeleton(mask: np.ndarray) -> tuple[Longs, Longs, Bytes]:
    """Rows, columns and neighbourhoods of the pixels that thinning and pruning leave."""
    padded = np.pad(mask, 1)
    flat, around = padded.ravel().view(np.uint8), steps(padded.shape[1])
    pixels = np.flatnonzero(padded)
    pixels = _thin(flat, pixels, around, PEELS)
    _prune(flat, pixels, around)
    pixels = _thin(flat, pixels[flat[pixels] > 0], around, TIDYING_PEELS)
    rows, columns = np.divmod(pixels, padded.shape[1])
    return rows - 1, columns - 1, _neighbourhoods(flat, pixels, around)


def thinned(mask: np.ndarray, peels: int | None = None) -> np.ndarray:
    """The mask peeled until nothing changes, or at most `peels` times, with no pruning."""
    padded = np.ascontiguousarray(np.pad(mask, 1))
    flat, around = padded.ravel().view(np.uint8), steps(padded.shape[1])
    _thin(flat, np.flatnonzero(padded), around, peels or 2 * mask.size)
    return padded[1:-1, 1:-1]


def _thin(mask: Bytes, pixels: Longs, around: Longs, peels: int) -> Longs:
    idle = 0
    for peel in range(peels):
        removed = _REMOVABLE[peel % 2].take(_neighbourhoods(mask, pixels, around))
        idle = 0 if removed.any() else idle + 1
        if idle == 2:
            break
        mask[pixels[removed]] = 0
        pixels = pixels[~removed]
    return pixels


@inline
def _neighbourhood(mask: Bytes, pixel: int, around: Longs) -> int:
    code = 0
    for k in range(8):
        code |= mask[np.uint64(pixel + around[k])] << k
    return code


@kernel
def _neighbourhoods(mask: Bytes, pixels: Longs, around: Longs) -> Bytes:
    codes = np.empty(len(pixels), np.uint8)
    for i in range(len(pixels)):
        codes[i] = _neighbourhood(mask, pixels[i], around)
    return codes


@kernel
def _prune(mask: Bytes, pixels: Longs, around: Longs) -> None:
    """Clear all dead ends that reach a junction within SPUR pixels, at once."""
    spurs = np.empty(len(pixels) + SPUR, np.int64)
    count = 0
    for pixel in pixels:
        onward = LINKS[_neighbourhood(mask, pixel, around)]
        length = 0
        while DEGREE[onward] == 1 and length < SPUR:
            spurs[count + length] = pixel
            length += 1
            k = FIRST_BIT[onward]
            pixel += around[k]
            onward = LINKS[_neighbourhood(mask, pixel, around)] ^ (1 << (k ^ 4))
        if DEGREE[onward] > 1:
            count += length
    for i in range(count):
        mask[spurs[i]] = 0
