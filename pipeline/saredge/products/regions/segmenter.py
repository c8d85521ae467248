"""One tile's basins, merged as far as the tile alone can tell.

A tile labels one more row and column than its core. Those pixels count for nothing here: they
say which of the neighbouring tiles' regions continue which of its own.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from saredge.core.detector import Layers
from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.core.scene import Scene, Tile
from saredge.detectors.context import learned
from saredge.geo.grid import Grid
from saredge.inputs.image import Image
from saredge.products.regions.graph import RegionGraph
from saredge.settings import Settings
from saredge.settings.regions import SegmentSettings
from saredge_kernels.arrays import Bytes, Flags, Floats, Ints, Longs
from saredge_kernels.context import network_output
from saredge_kernels.context.network_output import STEPS, TOP, ZERO
from saredge_kernels.regions import basins, graph, merging, runs

FLOOR = TOP + math.log(0.008)
"""Ground whose ridge map is lower is one basin, which spares most of the merging."""
BY_EVIDENCE = merging.Rule(merging.BY_EVIDENCE, 0.15)
"""Only borders that are plainly none go by their evidence alone."""
MOST_GROUPS = 4
_MARGIN = 2
_POLARISATION = re.compile(r"(?<![a-z])(vv|vh|hv|hh)(?![a-z])")


@dataclass(frozen=True)
class Segmenter:
    """The tile function of regions and water. Its `detect` gives a tile's part, not layers."""

    evidence: learned.LearnedEvidence
    groups: tuple[int, ...]
    """For each band, the group in which its values are summed."""
    reference: float
    """A typical power, or a typical value if they are additive."""
    settings: SegmentSettings
    grid: Grid

    @property
    def halo(self) -> int:
        return self.evidence.reach + _MARGIN + 1

    @property
    def bytes_per_pixel(self) -> int:
        return self.evidence.bytes_per_pixel + 16

    @property
    def calibration(self) -> Mapping[str, Any]:
        return {**self.evidence.calibration, "groups": self.groups, "reference": self.reference}

    def detect(self, tile: Tile) -> Layers:
        """The tile's graph, the labels along its four sides, and its labels as runs."""
        core, (rows, columns) = tile.core, tile.core.shape
        window = Box(core.top, core.left, core.bottom + 1, core.right + 1) & Box.whole(tile.image)
        place = rows, columns, core.top, core.left, tile.image[1]
        labels, scratch = np.empty(window.shape, np.int32), np.empty(window.size + 1, np.int32)
        height, near, cells = self._maps(tile, window)
        count = basins.label_basins(height, FLOOR, labels, scratch)
        odds = 1 / STEPS, math.log(self.settings.sensitivity) - ZERO / STEPS
        borders = graph.find_borders(labels, count, place, near, cells, odds)
        found = RegionGraph(self.no_sums(count), borders, self.reference)
        owners = found.owners_after(BY_EVIDENCE, frozen(_sides(labels, core).values(), count))
        found, spans = found.contracted(owners), runs.relabel(labels, owners, scratch)
        runs.add_places(spans, place, found.regions)
        for index, group in enumerate(self.groups):
            band, gain = tile.bands[index][tile.inner.slices], self.evidence.gains[index]
            runs.add_values(spans, band, self.reference, gain, group, found.regions)
        places, offsets = runs.crest_offsets(labels, rows, columns, height, scratch)
        part: Layers = {"regions": found.regions, "borders": found.borders, **_sides(labels, core)}
        return part | spans._asdict() | {"places": places, "offsets": offsets}

    def _maps(self, tile: Tile, window: Box) -> tuple[Floats, Bytes, tuple[int, int, int]]:
        """The ridge map with its margin, infinite at nodata, and the codes of `near`."""
        known, halvings = window.grown(_MARGIN, tile.image), self.evidence.halvings
        blocks, area, missing = self.evidence.outputs(tile, known)
        ridge = np.empty((4 * blocks.shape[0], 4 * blocks.shape[1]), np.float32)
        network_output.heights(blocks, ridge)
        if halvings:
            ridge = self.evidence.enlarged(ridge)
        ridge = ridge[known.within(area).slices]
        if missing.size:
            ridge[missing != 0] = np.inf
        before = window.top - known.top, window.left - known.left
        after = known.bottom - window.bottom, known.right - window.right
        height = np.pad(ridge, _MARGIN - np.transpose([before, after]), constant_values=np.inf)
        cells = blocks[..., network_output.NEAR : network_output.AXIS].view(np.uint16)
        near = np.ascontiguousarray(cells.transpose(0, 2, 1)).view(np.uint8)
        corner = window.within(area)
        return height, near.reshape(2 * len(blocks), -1), (corner.top, corner.left, halvings + 1)

    def no_sums(self, count: int) -> Longs:
        """The rows of so many regions that have no pixel yet."""
        sums = np.zeros((count, graph.GROUPS + 3 * (max(self.groups) + 1)), np.int64)
        sums[:, graph.FIRST] = graph.NO_PIXEL
        return sums


def calibrate(image: Image, settings: SegmentSettings) -> tuple[Segmenter, dict[str, Any]]:
    """The segmenter for an image, and a JSON record of what was measured on its samples."""
    samples = Samples(image.scene)
    evidence = learned.build(
        Settings.parse({"scale": settings.scale, "evidence": "learned"}), samples
    )
    values = [window[window == window] for window in samples.of_band(samples.leader)]
    reference = float(np.median(np.concatenate(values)[::7])) if values else 1.0
    segmenter = Segmenter(evidence, _groups(image.scene), reference, settings, image.grid)
    return segmenter, json.loads(json.dumps(dict(segmenter.calibration)))


def _groups(scene: Scene) -> tuple[int, ...]:
    """A group for each band if they are few, and otherwise one for each polarisation."""
    if len(scene.bands) <= MOST_GROUPS:
        return tuple(range(len(scene.bands)))
    names = ["".join(_POLARISATION.findall(band.name.lower())[-1:]) for band in scene.bands]
    kinds = list(dict.fromkeys(names))
    return tuple(map(kinds.index, names))


def _sides(labels: Ints, core: Box) -> Layers:
    """The labels of the pixels that a neighbouring tile labels too. A side without one has none."""
    rows, columns = core.shape
    sides = {
        "top": labels[: min(core.top, 1), :columns],
        "left": labels[:rows, : min(core.left, 1)],
        "bottom": labels[rows:, :columns],
        "right": labels[:rows, columns:],
    }
    return {name: side.flatten() for name, side in sides.items()}


def frozen(sides: Iterable[Ints], count: int) -> Flags:
    """Flag the regions on these sides, which go on beyond what is known."""
    flags = np.zeros(count + 1, bool)  # the last stands for nodata
    flags[np.concatenate(list(sides))] = True
    return flags[:count]
