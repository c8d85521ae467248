"""After the relaxation, loose ends are joined, and what is still loose and weak is dropped."""

from dataclasses import dataclass

import numpy as np

from saredge.core.detector import Layers
from saredge.settings import Settings
from saredge.settings.relaxation import LONGEST_GAP
from saredge_kernels.arrays import Longs
from saredge_kernels.codes import NODATA, OFFSET_ZERO, STRENGTH_STEPS
from saredge_kernels.contours import joining

_GAP, _USUAL_GAP = 4, 10
"""The longest gap that is joined: over a given scale, and in pixels. F is level from 4 to 6."""
_WEAKEST_EDGE = STRENGTH_STEPS // 2
_STRONG = 170
"""The strength of a step 1.5 noise deviations above the threshold. Speckle hardly reaches it."""


@dataclass(frozen=True)
class LooseEnds:
    """The longest gap to join and the shortest fragment to keep, in pixels; 0 turns either off."""

    join: int
    fragment: int

    @classmethod
    def build(cls, settings: Settings, wanted: bool) -> "LooseEnds":
        """The lengths that were given, or else those that suit the scale if any are `wanted`."""
        gap = min(round(_GAP * settings.scale), LONGEST_GAP) if settings.scale else _USUAL_GAP
        return cls(
            gap * wanted if settings.join is None else settings.join,
            2 * gap * wanted if settings.fragment is None else settings.fragment,
        )

    @property
    def reach(self) -> int:
        return joining.reach(self.join) + self.fragment

    @property
    def rim(self) -> int:
        """The width of the nodata that the layers need round them."""
        return joining.rim(self.join)

    @property
    def layers(self) -> set[str]:
        """The names of the layers that `tidy` reads."""
        return {"edges", "strength"} if self.fragment else {"edges"}

    def tidy(self, layers: Layers) -> None:
        if self.join:
            self._join(layers)
        if self.fragment:
            self._drop_fragments(layers)

    def _join(self, layers: Layers) -> None:
        """Bridge gaps with the weakest of edges, each in the direction of its loose end."""
        edges = layers["edges"]
        pixels, ends = joining.find_bridges(edges, joining.loose_ends(edges), self.join)
        _put(layers, pixels, edges=1, strength=_WEAKEST_EDGE, offset=OFFSET_ZERO)
        if "direction" in layers:
            layers["direction"].put(pixels, layers["direction"].take(ends))

    def _drop_fragments(self, layers: Layers) -> None:
        edges, strength = layers["edges"], layers["strength"]
        ends = joining.loose_ends(np.equal(edges, 1).view(np.uint8))  # those at nodata too
        pixels = joining.find_fragments(edges, strength, ends, self.fragment, _STRONG)
        _put(layers, pixels, edges=0, strength=_WEAKEST_EDGE - 1, direction=NODATA, offset=NODATA)


def _put(layers: Layers, pixels: Longs, **codes: int) -> None:
    for name in codes.keys() & layers.keys():
        layers[name].put(pixels, codes[name])
