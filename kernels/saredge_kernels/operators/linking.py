"""Nevatia and Babu's linking of edge elements, followed for a bounded distance."""

import numpy as np

from saredge_kernels.arrays import Floats, Ints
from saredge_kernels.contours.tracing import neighbours
from saredge_kernels.imaging.ridges import Ridges
from saredge_kernels.jit import kernel

f32 = np.float32

DOUBLINGS = 4
REACH = 1 << DOUBLINGS
"""How far along its chain an element is affected by the others."""
AGREEMENT = np.cos(np.radians(31))
"""Directions agree when they are at most one of the twelve compass points apart."""

_WITHIN_THREE = np.cos(np.radians(1.5 * 45))
_ANGLES = np.arange(8) * np.pi / 4
_STEP_X, _STEP_Y = np.cos(_ANGLES).astype(f32), -np.sin(_ANGLES).astype(f32)


def rows_of(ridges: Ridges) -> Ints:
    return np.repeat(np.arange(len(ridges.starts) - 1, dtype=np.int32), np.diff(ridges.starts))


def linked_margin(ridges: Ridges, width: int, low: float, high: float, polar: bool) -> Floats:
    """Each edge element's margin: above 0 if it is linked, on a chain that reaches `high`.

    Each element's value is over `low`, or is 0 to keep it out of every chain. Unless `polar`,
    opposite directions agree.
    """
    pixels = rows_of(ridges) * np.int64(width + 1) + ridges.columns
    places = neighbours(pixels, width + 1)
    ahead, behind = (_successors(places, ridges, heading, polar) for heading in (1, -1))
    peak = np.maximum(_peak(ridges.value, ahead), _peak(ridges.value, behind))
    margin = np.minimum(ridges.value - f32(low), peak - f32(high))
    return np.asarray(np.where(ahead == behind, np.minimum(margin, 0), margin))


def _peak(value: Floats, following: Ints) -> Floats:
    """The greatest value among each element and the REACH − 1 that follow it."""
    for _ in range(DOUBLINGS):
        value, following = np.maximum(value, value.take(following)), following.take(following)
    return value


@kernel
def _successors(places: Ints, ridges: Ridges, heading: int, polar: bool) -> Ints:
    """Of the three neighbours ahead along the edge, the strongest that agrees in direction.

    An element with none is its own successor.
    """
    nx, ny, value = ridges.nx, ridges.ny, ridges.value
    out = np.empty(len(value), np.int32)
    for i in range(len(value)):
        out[i], best = i, f32(0)
        for k in range(8):
            j = places[i, k]
            if j >= 0 and heading * (nx[i] * _STEP_Y[k] - ny[i] * _STEP_X[k]) > _WITHIN_THREE:
                cosine = nx[i] * nx[j] + ny[i] * ny[j]
                if (cosine if polar else abs(cosine)) > AGREEMENT and value[j] > best:
                    out[i], best = j, value[j]
    return out
