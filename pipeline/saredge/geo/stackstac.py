"""Pixel centres for the cubes of stackstac, whose x and y label top left corners by default."""

from typing import Any

import numpy as np

from saredge.geo.grid import TOLERANCE, Transform

_MOVED = "x and y label pixel corners, as in stackstac; the result's label pixel centres"
_ASSUMED = "x and y are taken for pixel {}, which is unsure: give stackstac xy_coords='center'"


def corner_shift(fitted: Transform, stated: Transform | None, cube: bool) -> tuple[Any, str]:
    """What to add to (x, y) to make them pixel centres, and a remark for the user.

    Args:
        fitted: the transform that takes x and y for centres.
        stated: the `transform` attribute, which is that of the cube before any slicing.
        cube: whether the array has stackstac's `epsg` coordinate or `spec` attribute.
    """
    none = np.zeros(2)
    if not (stated or cube) or (stated and (stated[1] or stated[3])):
        return none, ""
    steps = np.array([fitted[0], fitted[4]])
    labels = np.array([fitted[2], fitted[5]]) + steps / 2
    # Arithmetic can drop the attributes. Corners then lie on multiples of the pixel size.
    a, _, c, _, e, f = stated or (abs(steps[0]), 0, 0, 0, -abs(steps[1]), 0)
    pixel = np.array([a, e])
    offsets, factors = (labels - (c, f)) / pixel, steps / pixel
    if not (_whole(2 * offsets) and _whole(factors)):
        return none, _ASSUMED.format("centres") if cube else ""
    # The means of an even number of corners lie where centres would, and the reverse.
    sure = np.rint(factors) % 2 == 1
    if not sure.any():
        return (pixel / 2, _ASSUMED.format("corners")) if cube else (none, "")
    return (pixel / 2, _MOVED) if _whole(offsets[sure]) else (none, "")


def _whole(values: Any) -> bool:
    return bool(np.abs(values - np.rint(values)).max() <= TOLERANCE)
