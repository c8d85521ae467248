"""The largest inputs that are taken. Beyond them, a run would take days to fail."""

from saredge.core.geometry import Shape
from saredge.errors import InputError

MOST_PIXELS = 10**13
"""Of one band. All land at 10 m, on a grid of latitude and longitude, has 7.5 × 10¹²."""
MOST_SIDE = 10**7
MOST_BANDS = 10_000
"""A pass every day for ten years, in two polarisations, gives 7,300."""
MOST_SCENES = 100_000
"""Of a mosaic. Each is opened, and compared with its neighbours, before the first tile runs."""
MOST_TILES = 10**7
"""Each leaves a record in the output while it runs."""
MOST_VERTICES = 10**7
"""Of a mask's polygons."""


def refuse_oversize(name: str, shape: Shape, bands: int = 1) -> None:
    """Refuse an image with more pixels or bands than the limits."""
    if shape[0] * shape[1] > MOST_PIXELS or max(shape) > MOST_SIDE:
        raise InputError(
            f"{name} has {shape[0]:,} x {shape[1]:,} pixels, and the limit is {MOST_PIXELS:,} in "
            f"all and {MOST_SIDE:,} a side: cut it into parts, or check its shape"
        )
    if bands > MOST_BANDS:
        raise InputError(
            f"{name} has {bands:,} bands, and the limit is {MOST_BANDS:,}: "
            "select fewer dates, or check which of its axes are rows and columns"
        )
