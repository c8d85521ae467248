"""The output layers. Each is computed and stored as bytes, with 255 for "no value"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from saredge.errors import InputError
from saredge_kernels.codes import DIRECTION_STEPS, OFFSET_STEPS, OFFSET_ZERO, STRENGTH_STEPS

FORMAT = 1
"""Of the layers and their record. It rises only when an older release would misread them."""


def refuse_newer(record: Mapping[str, Any], name: object) -> None:
    if (found := record.get("format", FORMAT)) != FORMAT:
        raise InputError(
            f"{name} has format {found}, from saredge {record.get('version')}, "
            f"and this release knows format {FORMAT}: upgrade saredge"
        )


@dataclass(frozen=True)
class Layer:
    """A layer's meaning and packing: value = byte × scale + offset."""

    long_name: str
    units: str | None = None
    scale: float = 1.0
    offset: float = 0.0

    @property
    def attrs(self) -> dict[str, str | float]:
        """CF attributes of the stored bytes, bar the fill value."""
        attrs: dict[str, str | float] = {"long_name": self.long_name}
        if self.units:
            attrs |= {"units": self.units, "scale_factor": self.scale, "add_offset": self.offset}
        return attrs


LAYERS = {
    "edges": Layer("1 edge, 0 no edge"),
    "strength": Layer("confidence that the pixel is an edge", "1", 1 / STRENGTH_STEPS),
    "direction": Layer(
        "direction to the brighter side: 0 towards the last column, 90 towards the first row",
        "degree",
        360 / DIRECTION_STEPS,
    ),
    "offset": Layer(
        "distance from the pixel's centre to the edge, along direction",
        "pixel",
        1 / OFFSET_STEPS,
        -OFFSET_ZERO / OFFSET_STEPS,
    ),
    "label": Layer("quadruplet label of the 2x2 block whose first pixel this is"),
}
