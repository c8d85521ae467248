"""One tile's edge pixels, each with its measures, and their sums."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from saredge.core.geometry import Box, Shape
from saredge.core.scene import Pixels
from saredge.engine.sources import Sources
from saredge.products.evaluation import score
from saredge.products.evaluation.direction_map import DirectionMap, pixels_of
from saredge.products.evaluation.gradients import Gradients, normals_of
from saredge.products.evaluation.reference import Reference
from saredge.settings.evaluation import EvaluationSettings
from saredge_kernels.arrays import Bytes, Floats, Longs
from saredge_kernels.codes import DIRECTION_STEPS, NODATA
from saredge_kernels.evaluation import coherence, slopes


@dataclass(frozen=True)
class Measured:
    """A tile's result."""

    totals: Counter[str]
    """Pixel counts, and each measure's sum times `score.UNIT`."""
    places: Longs
    """The edge pixels, as flat indices of the core."""
    values: Mapping[str, Floats]


@dataclass(frozen=True)
class Evaluator:
    """Measures the tiles of an edge map, against its image if `reference` is given."""

    shape: Shape
    reference: Reference | None
    settings: EvaluationSettings

    @property
    def _radius(self) -> int:
        return self.settings.window // 2

    @property
    def _map_reach(self) -> int:
        return max(self._radius + self.settings.location_depth + slopes.SHAPE_REACH, score.REACH)

    @property
    def halo(self) -> int:
        """How far beyond its core a tile reads the map and the decoded image."""
        return self._map_reach + (self.reference.reach if self.reference else 0)

    def measure(self, sources: Sources, core: Box) -> Measured:
        box = core.grown(self._map_reach, self.shape)
        edges, inner = np.array(sources.layers["edges"][box.slices]), core.within(box)
        view = gradients = None
        if self.reference and (edges[inner.slices] != NODATA).any():
            view = self.reference.view(sources.scene.tile(core, self.halo), box)
            gradients = view.gradients
            edges |= gradients.missing_in(box)
        found = edges[inner.slices] == 1
        rows, columns = pixels_of(found)
        pixels = rows + inner.top, columns + inner.left
        directions = self._directions(edges, sources.layers.get("direction"), box, gradients)
        values = self._coherence(directions, pixels, box, gradients)
        missing = edges[inner.slices] == NODATA
        totals = Counter(edges=len(rows), valid=core.size - int(np.count_nonzero(missing)))
        if view is not None:
            chances = score.quality(edges, box, view)
            part = score.scored_part(core, self.shape, self.settings.border)
            values["quality"] = chances[pixels]
            totals += score.census(view, part) + score.tally(edges, chances, part.within(box))
        totals.update({name: score.fixed(each) for name, each in values.items()})
        return Measured(totals, rows * core.shape[1] + columns, values)

    def _directions(
        self, edges: Bytes, stored: Pixels | None, box: Box, view: Gradients | None
    ) -> DirectionMap:
        """The edge pixels' directions: the map's own, else the image's, else the lines' shapes."""
        rows, columns = pixels = pixels_of(edges == 1)
        codes = np.full(len(rows), NODATA, np.uint8)
        if stored is not None:
            codes = np.asarray(stored[box.slices])[pixels]
        lacking = codes >= DIRECTION_STEPS
        rows, columns = rows[lacking], columns[lacking]
        if view is None:
            codes[lacking] = slopes.shape_codes(edges, rows, columns)
        else:
            normals = normals_of(view.vectors(rows + box.top, columns + box.left))
            codes[lacking] = slopes.direction_codes(*normals)
        margin = self._radius + self.settings.location_depth
        polar = stored is not None or view is not None
        return DirectionMap.draw(edges, pixels, codes, margin, polar)

    def _coherence(
        self,
        directions: DirectionMap,
        pixels: tuple[Longs, Longs],
        box: Box,
        view: Gradients | None,
    ) -> dict[str, Floats]:
        """The papers' measures of each pixel."""
        centres, settings = directions.places(*pixels), self.settings
        bands = [directions.aligned(band) for band in view.logs_in(box)] if view else []
        parts: dict[str, list[Floats]] = {"continuity": [], "thinness": []}
        for batch, paths in directions.batches(centres, self._radius):
            halves = paths.value * (paths.ring == self._radius)
            parts["continuity"].append(halves[:, 0] * halves[:, 1])
            one, two = coherence.thinness(*directions.flat, batch, paths)
            parts["thinness"].append(one if settings.thinness == "one-pixel" else two)
            if bands:
                arguments = *directions.flat, batch, paths, settings.location_depth
                best = np.max([coherence.separation(band, *arguments) for band in bands], axis=0)
                location = np.minimum(best / np.float64(settings.location_snr), 1)
                parts.setdefault("location", []).append(location.astype(np.float32))
        values = {name: np.concatenate(batches) for name, batches in parts.items()}
        local = coherence.kitchen_rosenfeld(*directions.flat, centres, directions.polar)
        return values | {"kitchen_rosenfeld": local}
