"""Draws an overview with Matplotlib, away from pyplot and its global state."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from pyproj import CRS

from saredge.geo.grid import Grid
from saredge.products.picture.overview import Overview
from saredge.storage.atomic import MARK
from saredge_kernels.arrays import Bytes, Floats

EDGE_COLOUR = np.array([255, 214, 0], np.float32)
NODATA_COLOUR = np.array([232, 236, 244], np.float32)
BRIGHTEST_GREY = 180
"""Short of white, so that edges stand out on the brightest ground."""
DPI = 100
SMALLEST = 1024
"""Smaller windows are enlarged, by a whole factor, up to this many pixels."""
LEFT, BOTTOM, RIGHT, TOP = 64, 52, 108, 36


def draw(view: Overview, grid: Grid, units: str | None, title: str, size: int) -> Figure:
    """Each block on whole pixels of the picture. `units` is None where there is no image."""
    shown = view.power if units in (None, "linear") else 10 * np.log10(view.power)
    stretch = _stretch(shown)
    colours = _colours(stretch(shown).data, _opacity(view))
    zoom = max(min(SMALLEST, size) // max(shown.shape), 1)
    height, width = shown.shape[0] * zoom, shown.shape[1] * zoom
    full = max(width, 320) + LEFT + RIGHT, max(height, 160) + BOTTOM + TOP
    figure = Figure((full[0] / DPI, full[1] / DPI), DPI, facecolor="white")
    figure.figimage(colours.repeat(zoom, 0).repeat(zoom, 1), LEFT, BOTTOM, origin="upper")
    frame = np.array([LEFT, BOTTOM, width, height]) / np.tile(full, 2)
    _label(figure.add_axes(tuple(frame), frameon=False), view, grid, title)
    if units is not None:
        bar = np.array([full[0] - RIGHT + 14, BOTTOM, 14, max(height, 160)]) / np.tile(full, 2)
        key = ScalarMappable(stretch, _greys())
        label = "value" if units == "linear" else "backscatter (dB)"
        figure.colorbar(key, figure.add_axes(tuple(bar)), label=label)
    return figure


def save(figure: Figure, path: Path) -> None:
    """Write a PNG that carries our mark."""
    options = {"compress_level": 1}  # speckle hardly compresses
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in the title, a file's name
        figure.savefig(path, dpi=DPI, format="png", metadata={"Comment": MARK}, pil_kwargs=options)


def _stretch(shown: Floats) -> Normalize:
    valid = shown[np.isfinite(shown)]
    low, high = (
        np.percentile(valid[:: valid.size // 250_000 + 1], [1, 99.5]) if valid.size else (0, 1)
    )
    return Normalize(low, high if high > low else low + max(abs(low), 1), clip=True)


def _opacity(view: Overview) -> Floats:
    """Full where a line crosses a block. Where blocks hold many lines, it shows their density."""
    counts = view.edges[view.edges > 0]
    full = max(view.factor, float(np.percentile(counts, 90))) if counts.size else 1.0
    return np.asarray(np.minimum(view.edges / full, 1))


def _colours(grey: Floats, opacity: Floats) -> Bytes:
    ground = np.where(np.isnan(grey)[..., None], NODATA_COLOUR, BRIGHTEST_GREY * grey[..., None])
    return np.asarray(ground + opacity[..., None] * (EDGE_COLOUR - ground) + 0.5, np.uint8)


def _greys() -> LinearSegmentedColormap:
    return LinearSegmentedColormap.from_list("ground", ["0", str(BRIGHTEST_GREY / 255)])


def _label(axes: Axes, view: Overview, grid: Grid, title: str) -> None:
    """Axes in map coordinates where the grid follows them, else in pixels."""
    a, b, c, d, e, f = grid.transform or (1, 1, 0, 1, 1, 0)
    if b or d:
        (a, c, e, f), names = (1, 0, 1, 0), ("column", "row")
    else:
        names = _axis_names(grid.crs)
    top, left = view.window.top, view.window.left
    rows, columns = (side * view.factor for side in view.power.shape)
    axes.set(xlim=(a * left + c, a * (left + columns) + c), xlabel=names[0], ylabel=names[1])
    axes.set(ylim=(e * (top + rows) + f, e * top + f))
    axes.set_title(title, loc="left", fontsize=11, parse_math=False)
    axes.ticklabel_format(style="plain", useOffset=False)
    for axis, pixels in ((axes.xaxis, axes.bbox.width), (axes.yaxis, axes.bbox.height)):
        axis.set_major_locator(MaxNLocator(max(int(pixels) // 130, 1), steps=[1, 2, 5, 10]))
    clear = [y for y in axes.get_yticks() if _above_corner(axes, y)]
    axes.yaxis.set_ticks(clear)
    for tick in axes.get_yticklabels():
        tick.set(rotation=90, va="center")


def _above_corner(axes: Axes, y: float) -> bool:
    """Whether a tick lies on the axis, and its label clear of the other axis's first."""
    low, high = axes.get_ylim()
    return bool(24 / axes.bbox.height < (y - low) / (high - low) <= 1)


def _axis_names(wkt: str | None) -> tuple[str, str]:
    if wkt is None:
        return "x", "y"
    crs = CRS(wkt)
    if crs.is_geographic:
        return "longitude", "latitude"
    unit = crs.axis_info[0].unit_name if crs.axis_info else "unknown unit"
    return f"x ({unit})", f"y ({unit})"
