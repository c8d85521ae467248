"""Draws lines and polygons. A few stay vectors, and many become one image, a batch at a time."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import Collection, LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from numpy.typing import NDArray

from saredge.products.picture import colours
from saredge.products.picture.features import Batch, Features
from saredge.products.picture.frame import Frame

MOST_VERTICES = 1_000_000
_WIDEST, _THINNEST = 1.0, 0.07
"""Of lines, in points."""
_LINE, _RING, _POLYGON = 1, 2, 3
"""Shapely's numbers for them."""


def draw(axes: Axes, features: Features, frame: Frame) -> None:
    """Draw the features that lie in the frame."""
    in_view = max(features.size * frame.window.size / np.prod(frame.grid.shape), 1)
    spacing = np.sqrt(axes.bbox.width * axes.bbox.height / in_view)
    # A twelfth of the features' spacing, so that many of them do not merge into one sheet.
    width = float(np.clip(spacing / axes.figure.dpi * 6, _THINNEST, _WIDEST))
    collections = _collections(features, frame, width)
    held, vertices = [], 0
    for collection in collections:
        held.append(collection)
        vertices += sum(len(path) for path in collection.get_paths())
        if vertices > MOST_VERTICES:
            return _flatten(axes, chain(held, collections), frame)
    for collection in held:
        axes.add_collection(collection, autolim=False)


def _collections(features: Features, frame: Frame, width: float) -> Iterator[Collection]:
    """Polygons of water have no outline, since the image's border is no shore."""
    is_water = features.are_water
    line = np.divide(colours.LINES["water" if is_water else "edges"], 255)
    border = "none" if is_water else [np.divide(colours.LINES["region"], 255)]
    thin = 0.6 * width  # both neighbours draw a border
    for table in features.tables:
        for batch in table.batches(features.date):
            shapes, numbers = _in_view(batch, features.crs, frame)
            kinds = shapely.get_type_id(shapes)
            if (areas := kinds == _POLYGON).any():
                tints = [colours.WATER] if is_water else colours.region_tints(numbers[areas])
                fills, paths = colours.TINTS[tints], _paths(shapes[areas])
                yield PathCollection(paths, facecolors=fills, edgecolors=border, linewidths=thin)
            if (lines := np.isin(kinds, (_LINE, _RING))).any():
                points = shapely.get_coordinates(shapes[lines])
                parts = np.split(points, shapely.get_num_coordinates(shapes[lines]).cumsum()[:-1])
                yield LineCollection(parts, colors=[line], linewidths=width, capstyle="round")


def _in_view(batch: Batch, crs: str | None, frame: Frame) -> tuple[NDArray[Any], NDArray[Any]]:
    """The single parts that reach into the frame, on its axes, with their regions' numbers."""
    shapes, owners = shapely.get_parts(batch["geometry"], return_index=True)
    shapes = shapely.transform(shapes, partial(frame.from_ground, crs))
    low, high = np.sort(frame.limits).T
    bounds = shapely.bounds(shapes)
    seen = ((bounds[:, :2] <= high) & (bounds[:, 2:] >= low)).all(axis=1)
    numbered = "region" in batch and batch["region"].dtype.kind in "iu"
    return shapes[seen], (batch["region"][owners] if numbered else owners + 1)[seen]


def _paths(polygons: NDArray[Any]) -> list[Path]:
    """Matplotlib leaves a hole open only if it runs against its polygon's outline."""
    _, points, (rings, firsts) = shapely.to_ragged_array(shapely.orient_polygons(polygons))
    codes = np.full(len(points), Path.LINETO)
    codes[rings[:-1]], codes[rings[1:] - 1] = Path.MOVETO, Path.CLOSEPOLY
    cuts = rings[firsts[1:-1]]
    return list(map(Path, np.split(points, cuts), np.split(codes, cuts)))


def _flatten(axes: Axes, collections: Iterable[Collection], frame: Frame) -> None:
    """Paint each collection on a clear canvas of the axes' size, and let it go."""
    dpi = axes.figure.dpi
    figure = Figure((axes.bbox.width / dpi, axes.bbox.height / dpi), dpi, facecolor="none")
    canvas, sheet = FigureCanvasAgg(figure), figure.add_axes((0, 0, 1, 1))
    sheet.set(xlim=frame.limits[0], ylim=frame.limits[1])
    sheet.set_axis_off()
    canvas.draw()  # type: ignore[no-untyped-call]
    for collection in collections:
        sheet.draw_artist(sheet.add_collection(collection, autolim=False))
        collection.remove()
    pixels = np.array(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    extent = (*frame.limits[0], *frame.limits[1])
    axes.imshow(pixels, extent=extent, origin="upper", aspect=axes.get_aspect(), zorder=1)
