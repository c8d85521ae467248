"""What the scheduler knows of a detector."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from saredge.core.scene import Raw, Tile
from saredge_kernels.arrays import Floats

Layers = dict[str, Raw]
"""Packed layers by name."""
Sweep = Literal["down", "up"]
"""The U recursion runs down the image and the L recursion up."""
SWEEPS: tuple[Sweep, ...] = ("down", "up")


class Detector(Protocol):
    """A calibrated method: small, frozen, picklable and safe to call from several threads."""

    @property
    def halo(self) -> int:
        """How far beyond its core a tile must reach."""

    @property
    def bytes_per_pixel(self) -> int:
        """Peak working memory for each pixel of a padded tile, the layers included."""

    @property
    def calibration(self) -> Mapping[str, Any]:
        """What was measured on the scene, as JSON values."""

    def detect(self, tile: Tile) -> Layers:
        """The packed layers of the tile's core: those that the settings name."""


class Frame(NamedTuple):
    """Path values on three sides of a tile, each (channels, pixels), in the image's own order.

    Pixels outside the image, and those whose value follows from local evidence alone, hold 0.
    """

    row: Floats
    left: Floats
    right: Floats


class Seam(NamedTuple):
    """Where one sweep of one tile meets the neighbouring tiles.

    `assumed` lies just outside the core: the row that the sweep enters from, with both corners
    (width + 2), and the columns to either side (height). `computed` lies just inside: the row that
    the sweep leaves by (width), and the first and last columns (height). A sweep is exact when
    every tile's `assumed` equals its neighbours' `computed`.
    """

    assumed: Frame
    computed: Frame


@runtime_checkable
class PathDetector(Detector, Protocol):
    """A detector whose result depends on the whole image. Its `detect` is only a first guess."""

    def trace(self, tile: Tile, given: Mapping[Sweep, Frame]) -> tuple[Layers, dict[Sweep, Seam]]:
        """The layers and both seams.

        A sweep starts from its `given` frame, which becomes its `assumed`. One that has none
        starts from a guess, a run-in away.
        """
