"""The colours of each kind of result, and of the ground beneath."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap, Normalize
from numpy.typing import NDArray

from saredge_kernels.arrays import Bytes, Floats

LINES = {"edges": (255, 214, 0), "region": (255, 255, 255), "water": (0, 240, 255)}
"""By layer: the colour of edges, of the borders of regions, and of the shore."""
NODATA = (232, 236, 244)
BRIGHTEST_GREY = 180
"""Short of white, so that lines stand out on the brightest ground."""
PLAIN = 0.25
"""The grey of the ground where there is no image, as a fraction of the brightest."""
GREYS = LinearSegmentedColormap.from_list("ground", ["0", str(BRIGHTEST_GREY / 255)])

WATER = 1
_REGIONS = colormaps["hsv"](np.arange(23) / 23, alpha=0.3) * (0.7, 0.7, 0.7, 1) + (0.3, 0.3, 0.3, 0)
TINTS = np.array([(0, 0, 0, 0), (0.08, 0.42, 0.95, 0.55), *_REGIONS], np.float32)
"""Translucent fills, as RGBA from 0 to 1: none, then water's, then those of regions."""


def region_tints(numbers: NDArray[Any]) -> Bytes:
    """The fill of each region, such that those with near numbers differ. Nodata has none."""
    scattered = numbers.astype(np.uint32) * np.uint32(2_654_435_761) >> 16
    return np.asarray((WATER + 1 + scattered % len(_REGIONS)) * (numbers > 0), np.uint8)


def stretch(shown: Floats) -> Normalize:
    """From the 1st percentile to the 99.5th."""
    valid = shown[np.isfinite(shown)]
    low, high = (
        np.percentile(valid[:: valid.size // 250_000 + 1], [1, 99.5]) if valid.size else (0, 1)
    )
    return Normalize(low, high if high > low else low + max(abs(low), 1), clip=True)


def ground(grey: Floats) -> Floats:
    """Opaque RGBA, from 0 to 255, for greys from 0 to 1 with NaN at nodata."""
    colours = np.full((*grey.shape, 4), 255, np.float32)
    colours[..., :3] = BRIGHTEST_GREY * grey[..., None]
    colours[np.isnan(grey), :3] = NODATA
    return colours


def cover(picture: Floats, colour: Any, opacity: Floats) -> None:
    """Lay a colour over RGBA pixels, in place. The pixels' colours are premultiplied."""
    for channel in range(4):
        plane = picture[..., channel]
        plane += opacity * ((colour[..., channel] if channel < 3 else 255) - plane)


def as_bytes(picture: Floats) -> Bytes:
    """Premultiplied RGBA as plain RGBA. The floats are used up."""
    picture[..., :3] *= 255 / np.maximum(picture[..., 3:], 1e-3)
    picture += 0.5
    return picture.astype(np.uint8)
