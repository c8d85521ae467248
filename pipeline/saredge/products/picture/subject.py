"""What a picture shows: one layer of a raster result or some features, and the image beneath."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from saredge.engine.sources import Sources
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.inputs.image import Image
from saredge.products.edge_map import EdgeMap, open_map
from saredge.products.picture.features import Features, are_features, open_features
from saredge.products.source_image import image_of
from saredge.settings.products import PlotCall
from saredge.storage.location import Location

DRAWN = ("water", "region", "edges")
"""The first of these layers that a result holds is drawn."""
_MARGIN = 0.02


@dataclass(frozen=True)
class Subject:
    """A result that is open for drawing."""

    result: EdgeMap
    """Has no layers if the result is features."""
    features: Features | None
    image: Image | None
    grid: Grid
    title: str
    note: str
    """Which image was found, or why none was."""

    @property
    def layer(self) -> str | None:
        return next((name for name in DRAWN if name in self.result.layers), None)

    @property
    def sources(self) -> Sources:
        layers = {self.layer: self.result.layers[self.layer]} if self.layer else {}
        return Sources.of(self.image.scene if self.image else None, layers)

    @property
    def units(self) -> str | None:
        return self.image.scene.bands[0].radiometry.units if self.image else None

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.result.paths, *(self.image.paths if self.image else ()))


@contextmanager
def open_subject(
    source: Any, image: Any, call: PlotCall, backdrop: bool = True
) -> Iterator[Subject]:
    """Open a result, and with `backdrop`, the given image or else the one that it records."""
    with open_features(source) if are_features(source) else nullcontext() as features:
        yield _subject(source, features and features.on(call.date), image, call, backdrop)


def _subject(
    source: Any, features: Features | None, image: Any, call: PlotCall, backdrop: bool
) -> Subject:
    if features:
        result = EdgeMap({}, Grid((0, 0)), features.detection, features.paths, features.date)
    else:
        result = open_map(source, DRAWN, call.date)
        if not result.layers.keys() & set(DRAWN):
            raise InputError(f"the result has none of the layers {', '.join(DRAWN)} to draw")
    opened, note = image_of(result, image, call) if backdrop else (None, "no image")
    grid = _grid_under(features, opened, call) if features else result.grid
    name = Location.parse(source).name if isinstance(source, str | PathLike) else ""
    title = ", ".join(filter(None, (name, result.date)))
    return Subject(result, features, opened, grid, title, note)


def _grid_under(features: Features, image: Image | None, call: PlotCall) -> Grid:
    """The image's grid, else one of the picture's size that holds all the features."""
    if image:
        if features.crs and not image.grid.placed:
            raise InputError("the features are on the map and the image is not: give a placed one")
        return image.grid
    if call.window:
        raise InputError("--window counts the pixels of an image: give --image too")
    bounds = np.array([each.bounds for each in features.tables if each.size], float).reshape(-1, 4)
    bounds = bounds[np.isfinite(bounds).all(axis=1)]
    low, high = (bounds[:, :2].min(0), bounds[:, 2:].max(0)) if len(bounds) else np.zeros((2, 2))
    longer = max(high - low) or 1.0
    spans = np.maximum(high - low, longer / 4) + 2 * _MARGIN * longer
    step = spans.max() / call.size
    columns, rows = np.rint(spans / step).astype(int).tolist()
    (left, bottom), top = (low + high - spans) / 2, (low[1] + high[1] + spans[1]) / 2
    down = (-step, top) if features.crs else (step, bottom)
    return Grid((rows, columns), crs=features.crs, transform=(step, 0, left, 0, *down))
