"""Opens an edge map and its image, and writes the picture."""

from os import PathLike
from typing import Any

from saredge import io
from saredge.errors import InputError
from saredge.geometry import Box, Shape
from saredge.locations import Location
from saredge.plotting import drawing, overview
from saredge.publishing import marked, publishing
from saredge.scheduling.cluster import open_pool
from saredge.settings.inputs import InputSettings
from saredge.settings.products import PlotCall


def plot(edges: Any, output: str | PathLike[str], image: Any = None, **settings: Any) -> str:
    """Draw edges over the backscatter in a PNG file, and say in a line what it shows.

    Without `image`, the input that the edges were made from is used if it is still there.
    The settings are `window`, `size`, those that say how to read an input, and those of a cluster.
    """
    call = PlotCall.parse(settings)
    target = Location.parse(output)
    if target.suffix != ".png":
        raise InputError(f"{target} must end in .png")
    edge_map = io.open_edges(edges)
    window = _window(call.window, edge_map.shape)
    backdrop, shown = _backdrop(edge_map, image, call)
    scene = backdrop.scene if backdrop else None
    inputs = (*edge_map.paths, *(backdrop.paths if backdrop else ()))
    with publishing(target, marked, inputs) as draft, open_pool(call) as pool:
        view = overview.reduce(edge_map.layers["edges"], scene, window, call.size, pool)
        units = scene.bands[0].radiometry.units if scene else None
        title = Location.parse(edges).name if isinstance(edges, str | PathLike) else ""
        drawing.save(drawing.draw(view, edge_map.grid, units, title, call.size), draft)
    return shown if view.factor == 1 else f"{shown}, reduced {view.factor} times"


def _window(asked: tuple[int, ...] | None, shape: Shape) -> Box:
    top, left, rows, columns = asked or (0, 0, *shape)
    if top >= shape[0] or left >= shape[1]:
        raise InputError(
            f"the window's row {top}, column {left} lies outside the {shape[0]}x{shape[1]} image"
        )
    return Box(top, left, min(top + rows, shape[0]), min(left + columns, shape[1]))


def _backdrop(edge_map: io.EdgeMap, image: Any, call: PlotCall) -> tuple[io.Image | None, str]:
    """The given image, else the recorded one, else none; and which it was."""
    if image is not None:
        return _aligned(edge_map, image, call), "edges over the image"
    recorded = edge_map.attrs.get("inputs")
    if not recorded:
        return None, "edges alone: give --image for the backscatter"
    chosen = edge_map.attrs["settings"] | call.model_dump(exclude_unset=True)
    reading = InputSettings.parse({name: chosen.get(name) for name in InputSettings.model_fields})
    try:
        return _aligned(edge_map, recorded, reading), "edges over their input"
    except InputError as error:
        if call.model_fields_set & InputSettings.model_fields.keys():
            raise
        return None, f"edges alone ({error}): give --image for the backscatter"


def _aligned(edge_map: io.EdgeMap, inputs: Any, settings: InputSettings) -> io.Image:
    image = io.open_image(inputs, settings)
    if difference := edge_map.grid.difference(image.grid):
        raise InputError(f"the edges and the image lie on different grids: {difference}")
    return image
