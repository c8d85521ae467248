"""What the context detector needs from a source of local evidence."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from saredge.core.geometry import Box
from saredge.core.scene import Tile
from saredge.detectors.gradient.thinning import Candidates


class Decision(NamedTuple):
    """The constants of equation 4 that suit one kind of evidence."""

    prior: float
    offset: float
    """The log odds that an edge must exceed."""
    lone_offset: float
    """The same with the context switched off."""
    no_edge_paths: bool = False
    """Whether to run the no-edge recursions. They need every valid pixel to be a candidate."""


class Evidence(Protocol):
    """A calibrated source of likelihood ratios and directions."""

    @property
    def reach(self) -> int:
        """How many pixels of the image round a candidate it depends on."""

    @property
    def bytes_per_pixel(self) -> int: ...

    @property
    def calibration(self) -> Mapping[str, Any]: ...

    @property
    def decision(self) -> Decision: ...

    def candidates(self, tile: Tile, window: Box) -> Candidates:
        """The window's candidates, each with the value ln P(k | edge)/P(k | no edge).

        Any other pixel has a ratio of 0 and no direction.
        """
