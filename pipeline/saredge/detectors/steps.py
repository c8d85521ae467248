"""Measures the step at any detector's edge pixels: its `contrast`, and if need be its place."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saredge.core.detector import Detector, Frame, Layers, PathDetector, Seam, Sweep
from saredge.core.layers import LAYERS
from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.settings import Settings
from saredge.settings.context import LEARNED_SCALES
from saredge_kernels.arrays import Bytes, Doubles
from saredge_kernels.codes import NODATA
from saredge_kernels.imaging import steps


def build(
    method: Callable[[Settings, Samples], Detector], settings: Settings, samples: Samples
) -> Detector:
    """The method's detector, with its steps measured if the layers call for that."""
    wanted = set(settings.layers)
    # The network is off by up to 0.4 pixels even on a step without noise.
    placing = settings.chosen_evidence == "learned" and bool(wanted & {"direction", "offset"})
    if not (placing or "contrast" in wanted):
        return method(settings, samples)
    own = (wanted - {"contrast"}) | ({"direction", "offset"} if placing else {"direction"})
    detector = method(settings.model_copy(update={"layers": tuple(sorted(own))}), samples)
    scale = detector.calibration.get("scale") or settings.scale or 0
    spacing = max(round(scale / LEARNED_SCALES[0]), 1)
    measures = settings.layers, spacing, placing and spacing == 1, samples.scene.linear
    if isinstance(detector, PathDetector):
        return MeasuredPaths(detector, *measures)
    return Measured(detector, *measures)


@dataclass(frozen=True)
class Measured:
    """A detector whose edge pixels are measured on the image."""

    detector: Detector
    layers: tuple[str, ...]
    spacing: int
    """Between the pixels that are averaged: the edges of a coarse scale are wider."""
    placing: bool
    """Whether a step with little noise corrects the detector's direction and offset."""
    linear: bool
    """Values that are not power have no step in dB, so their `contrast` is empty."""

    @property
    def halo(self) -> int:
        return max(self.detector.halo, self.spacing * steps.REACH)

    @property
    def bytes_per_pixel(self) -> int:
        return self.detector.bytes_per_pixel + 6

    @property
    def calibration(self) -> Mapping[str, Any]:
        return self.detector.calibration

    def detect(self, tile: Tile) -> Layers:
        tile = _held(tile)
        return self._measured(self.detector.detect(tile), tile)

    def _measured(self, layers: Layers, tile: Tile) -> Layers:
        direction = layers["direction"]
        edges = steps.edge_pixels(direction, tile.inner.top, tile.inner.left)
        sums, patches = np.zeros((edges.at.size, steps.SUMS)), steps.patches() * self.spacing
        for index in range(len(tile.bands) if edges.at.size else 0):
            steps.add_band(tile.bands[index], edges, patches, self.placing, sums)
        if self.placing:
            offsets = layers["offset"].take(edges.at)
            steps.place(sums, edges.directions, offsets)
            direction.put(edges.at, edges.directions)
            layers["offset"].put(edges.at, offsets)
        if "contrast" in self.layers:
            layers["contrast"] = np.full(direction.shape, NODATA, np.uint8)
            layers["contrast"].put(edges.at, NODATA if self.linear else _contrast(sums))
        return {name: layers[name] for name in self.layers}


@dataclass(frozen=True)
class MeasuredPaths(Measured):
    """The same for a path detector."""

    detector: PathDetector

    def trace(self, tile: Tile, given: Mapping[Sweep, Frame]) -> tuple[Layers, dict[Sweep, Seam]]:
        tile = _held(tile)
        layers, seams = self.detector.trace(tile, given)
        return self._measured(layers, tile), seams


def _contrast(sums: Doubles) -> Bytes:
    """The root mean square of the bands' steps, in which opposite signs do not cancel."""
    layer = LAYERS["contrast"]
    step = np.sqrt(sums[:, 1] / np.maximum(sums[:, 0], 1))
    return layer.pack(np.minimum(step, layer.values[NODATA - 1]))


def _held(tile: Tile) -> Tile:
    """A lone band is decoded once. Several are decoded again, which bounds the memory."""
    return replace(tile, bands=[tile.bands[0]]) if len(tile.bands) == 1 else tile
