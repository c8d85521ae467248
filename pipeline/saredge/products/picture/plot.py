"""Draws a result over its image, in a PNG file or on given axes."""

from os import PathLike
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from saredge.core.geometry import Box, Shape
from saredge.engine.pools.choice import open_pool
from saredge.errors import InputError
from saredge.products.picture import colours, drawing, outlines, overview
from saredge.products.picture.frame import Frame
from saredge.products.picture.overview import Overview
from saredge.products.picture.subject import Subject, open_subject
from saredge.settings.products import PlotCall
from saredge.storage.atomic import marked, publishing
from saredge.storage.location import Location
from saredge_kernels.arrays import Floats

_SHARPNESS = 2
"""Values across given axes for each of their pixels, so that a figure can be saved larger."""


def plot(
    edges: Any,
    output: str | PathLike[str] | None = None,
    image: Any = None,
    *,
    ax: Axes | None = None,
    **settings: Any,
) -> Any:
    """Draw a result over the backscatter in a PNG file, and say in a line what it shows.

    Without an output, draw on `ax`, or on new axes of pyplot, and return those.
    Without `image`, the input that the result was made from is used if it is still there.
    The settings are `window`, `size`, `overwrite`, and those of an input and of a cluster.
    """
    call = PlotCall.parse(settings)
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}")
    if output is None:
        return _on_axes(edges, image, ax, call)
    if ax is not None:
        raise InputError("give an output or ax, not both: ax.figure.savefig saves the axes")
    target = Location.parse(output)
    if target.suffix != ".png":
        raise InputError(f"{target} must end in .png")
    with (
        open_subject(edges, image, call) as subject,
        publishing(target, marked, subject.paths, call.overwrite) as draft,
    ):
        view = _overview(subject, call, call.size)
        axes = drawing.sheet(Frame(subject.grid, view.window), view.factor, call.size)
        stretch = _draw(axes, subject, view)
        if subject.units:
            drawing.key(axes, stretch, subject.units)
        drawing.save(cast(Figure, axes.figure), draft)
    if not subject.sources.pixels:
        return subject.note
    extent = "{} x {} pixels".format(*view.window.shape)
    return f"{extent}{f', reduced {view.factor} times' if view.factor > 1 else ''}; {subject.note}"


def _on_axes(edges: Any, image: Any, axes: Axes | None, call: PlotCall) -> Axes:
    """Axes that already show an image keep it, and their limits, unless another is given."""
    over = axes is not None and bool(axes.images) and image is None
    with open_subject(edges, image, call, backdrop=not over) as subject:
        axes = axes or _new_axes()
        fitting = int(_SHARPNESS * max(axes.bbox.size)) + 1
        view = _overview(subject, call, call.size if "size" in call.model_fields_set else fitting)
        if over:
            _draw_over(axes, subject, view)
        else:
            _draw(axes, subject, view)
    return axes


def _new_axes() -> Axes:
    from matplotlib import pyplot  # picks a backend, which no command needs

    return pyplot.figure(figsize=(9, 7), layout="constrained").add_subplot()


def _overview(subject: Subject, call: PlotCall, size: int) -> Overview:
    sources, window = subject.sources, _window(call.window, subject.grid.shape)
    if not sources.pixels:
        return Overview.blank(window)
    with open_pool(call, sources.lazy) as pool:
        reduce = overview.reduce if call.window else overview.of_valid_area
        view = reduce(sources, window, size, pool)
    if subject.layer == "edges" and not subject.result.attrs:
        _refuse_image(view)
    return view


def _draw(axes: Axes, subject: Subject, view: Overview) -> Normalize:
    """Draw the ground, the result and the axes. Gives the range of the ground's greys."""
    shown = view.power if subject.units in (None, "linear") else 10 * np.log10(view.power)
    stretch = colours.stretch(shown)
    drawing.label(axes, Frame(subject.grid, view.window), subject.title)
    _overlay(axes, subject, view, stretch(shown).data if subject.units else shown + colours.PLAIN)
    return stretch


def _draw_over(axes: Axes, subject: Subject, view: Overview) -> None:
    """Draw the result alone, over an image that the axes already show."""
    if subject.features and (frame := drawing.shown_frame(axes)):
        return outlines.draw(axes, subject.features, frame)
    (low, high), (first, last) = (
        np.sort(limits).T
        for limits in (Frame(subject.grid, view.window).limits, (axes.get_xlim(), axes.get_ylim()))
    )
    is_empty = subject.features and not subject.features.size
    if ((high < first) | (low > last)).any() and not is_empty:
        raise InputError(
            f"the axes show an image at x {first[0]:g} to {last[0]:g}, y {first[1]:g} to "
            f"{last[1]:g}, and the result lies elsewhere: give empty axes"
        )
    _overlay(axes, subject, view, None)


def _overlay(axes: Axes, subject: Subject, view: Overview, grey: Floats | None) -> None:
    frame = Frame(subject.grid, view.window)
    if subject.layer or grey is not None:
        drawing.lay(axes, drawing.paint(view, subject.layer, grey), view, frame)
    if subject.features:
        outlines.draw(axes, subject.features, frame)


def _refuse_image(view: Overview) -> None:
    """In a mask all but 0 is an edge, so an image given by mistake would be one sheet of colour."""
    valid = view.window.size * np.isfinite(view.power).mean()
    if valid > 256 and view.marks[np.isfinite(view.power)].sum() > 0.95 * valid:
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
