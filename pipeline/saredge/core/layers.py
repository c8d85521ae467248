"""The output layers. Each is stored as integers, most as bytes with 255 for "no value"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saredge.errors import InputError
from saredge_kernels.arrays import Bytes, Doubles
from saredge_kernels.codes import DIRECTION_STEPS, NODATA, OFFSET_STEPS, OFFSET_ZERO, STRENGTH_STEPS

FORMAT = 1
"""The version of the stored format. It rises only when an older release would misread it."""
STACK_FORMAT = 2
"""That of a stack, which has one result for each date."""


def refuse_newer(record: Mapping[str, Any], name: object) -> None:
    if (found := record.get("format", FORMAT)) not in (FORMAT, STACK_FORMAT):
        raise InputError(
            f"{name} has format {found}, from saredge {record.get('version')}, "
            f"and this release knows formats {FORMAT} and {STACK_FORMAT}: upgrade saredge"
        )


@dataclass(frozen=True)
class Layer:
    """A layer's meaning and packing: value = integer × scale + offset."""

    long_name: str
    units: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    dtype: str = "uint8"
    fill: int = NODATA
    period: int = 0
    """For an angle, the bytes in a full turn."""

    @property
    def attrs(self) -> dict[str, str | float]:
        """CF attributes of the stored integers, bar the fill value."""
        attrs: dict[str, str | float] = {"long_name": self.long_name}
        if self.units:
            attrs |= {"units": self.units, "scale_factor": self.scale, "add_offset": self.offset}
        return attrs

    @property
    def values(self) -> Doubles:
        """The value of each of the 256 bytes, with NaN for none."""
        codes = np.arange(256)
        return np.where(codes == NODATA, np.nan, codes * self.scale + self.offset)

    def pack(self, stored: NDArray[Any], scale: float = 1.0, offset: float = 0.0) -> Bytes:
        """The bytes for the values `stored × scale + offset`. A NaN gives any byte."""
        codes = np.multiply(stored, scale / self.scale, dtype=np.float32)
        codes += np.float32((offset - self.offset) / self.scale)
        np.rint(codes, out=codes)
        with np.errstate(invalid="ignore"):
            if self.period and ((codes < 0) | (codes >= self.period)).any():
                codes %= self.period
            return np.asarray(codes.astype(np.int32).astype(np.uint8))


LAYERS = {
    "edges": Layer("1 edge, 0 no edge"),
    "strength": Layer("confidence that the pixel is an edge", "1", 1 / STRENGTH_STEPS),
    "direction": Layer(
        "direction to the brighter side: 0 towards the last column, 90 towards the first row",
        "degree",
        360 / DIRECTION_STEPS,
        period=DIRECTION_STEPS,
    ),
    "offset": Layer(
        "distance from the pixel's centre to the edge, along direction",
        "pixel",
        1 / OFFSET_STEPS,
        -OFFSET_ZERO / OFFSET_STEPS,
    ),
    "contrast": Layer("step in mean power between the two sides of the edge", "dB", 0.2),
    "region": Layer("number of the region, from 1", dtype="uint32", fill=0),
    "water": Layer("1 water, 0 not"),
    "mean_db": Layer("mean power of the pixel's region", "dB", 0.01, -200, "uint16", 65535),
    "border_offset": Layer(
        "where a border lies between this pixel's centre and the next: (k + 1)/16 of the way, "
        "with k in the high four bits across and the low four down, or 15 if unknown"
    ),
    "label": Layer("quadruplet label of the 2x2 block whose first pixel this is"),
}
