"""Opens an edge map and its image, and writes the picture."""

from os import PathLike
from typing import Any

import numpy as np

from saredge.core.geometry import Box, Shape
from saredge.engine.pools.choice import open_pool
from saredge.engine.sources import Sources
from saredge.errors import InputError
from saredge.products.edge_map import open_edges
from saredge.products.picture import drawing, overview
from saredge.products.source_image import image_of
from saredge.settings.products import PlotCall
from saredge.storage.atomic import marked, publishing
from saredge.storage.location import Location


def plot(edges: Any, output: str | PathLike[str], image: Any = None, **settings: Any) -> str:
    """Draw edges over the backscatter in a PNG file, and say in a line what it shows.

    Without `image`, the input that the edges were made from is used if it is still there.
    The settings are `window`, `size`, `overwrite`, and those of an input and of a cluster.
    """
    call = PlotCall.parse(settings)
    target = Location.parse(output)
    if target.suffix != ".png":
        raise InputError(f"{target} must end in .png")
    edge_map = open_edges(edges, ("edges",))
    window = _window(call.window, edge_map.shape)
    backdrop, shown = image_of(edge_map, image, call)
    scene = backdrop.scene if backdrop else None
    inputs = (*edge_map.paths, *(backdrop.paths if backdrop else ()))
    sources = Sources.of(scene, {"edges": edge_map.layers["edges"]})
    with (
        publishing(target, marked, inputs, call.overwrite) as draft,
        open_pool(call, sources.lazy) as pool,
    ):
        view = overview.reduce(sources, window, call.size, pool)
        if not edge_map.attrs:
            _refuse_image(view)
        units = scene.bands[0].radiometry.units if scene else None
        title = Location.parse(edges).name if isinstance(edges, str | PathLike) else ""
        drawing.save(drawing.draw(view, edge_map.grid, units, title, call.size), draft)
    extent = "{} x {} pixels".format(*window.shape)
    return f"{extent}{f', reduced {view.factor} times' if view.factor > 1 else ''}; {shown}"


def _refuse_image(view: overview.Overview) -> None:
    """In a mask all but 0 is an edge, so an image given by mistake would be one sheet of colour."""
    valid = view.window.size * np.isfinite(view.power).mean()
    if valid > 256 and view.edges[np.isfinite(view.power)].sum() > 0.95 * valid:
        raise InputError(
            "nearly every pixel is marked, so this is no edge map: "
            "find an image's edges with 'saredge detect', and plot its output"
        )


def _window(asked: tuple[int, ...] | None, shape: Shape) -> Box:
    top, left, rows, columns = asked or (0, 0, *shape)
    if top >= shape[0] or left >= shape[1]:
        raise InputError(
            f"the window's row {top}, column {left} lies outside the {shape[0]}x{shape[1]} image"
        )
    return Box(top, left, min(top + rows, shape[0]), min(left + columns, shape[1]))
