"""Draws an overview, its axes and a scale bar with Matplotlib, away from pyplot's global state."""

import warnings
from pathlib import Path

import numpy as np
from affine import Affine
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, ScaledTranslation
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from saredge.products.picture import colours
from saredge.products.picture.frame import Frame
from saredge.products.picture.overview import Overview
from saredge.storage.atomic import MARK
from saredge_kernels.arrays import Bytes, Floats

DPI = 100
SMALLEST = 1280
"""Smaller windows are enlarged up to this many pixels: if square, by a whole factor."""
LEFT, BOTTOM, RIGHT, TOP = 64, 52, 108, 36


def sheet(frame: Frame, factor: int, size: int) -> Axes:
    """The axes of a new figure, on which a square block of `factor` pixels fills whole pixels."""
    blocks = np.ceil(np.round(frame.proportions / factor, 3))
    zoom = np.clip(blocks.max(), min(SMALLEST, size), size) / blocks.max()
    if np.allclose(frame.proportions, frame.window.shape[::-1]) and zoom > 1:
        zoom = np.floor(zoom)
    width, height = np.ceil(np.round(blocks * zoom, 3))
    full = max(width, 320) + LEFT + RIGHT, max(height, 160) + BOTTOM + TOP
    figure = Figure((full[0] / DPI, full[1] / DPI), DPI, facecolor="white")
    return figure.add_axes(tuple(np.array([LEFT, BOTTOM, width, height]) / np.tile(full, 2)))


def paint(view: Overview, layer: str | None, grey: Floats | None) -> Bytes:
    """The overview as RGBA: the ground, clear without `grey`, then the layer's fills and lines."""
    picture = np.zeros((*view.power.shape, 4), np.float32) if grey is None else colours.ground(grey)
    if view.tints.any():
        tints = colours.TINTS[view.tints]
        colours.cover(picture, 255 * tints, tints[..., 3])
    if layer:
        colours.cover(picture, np.array(colours.LINES[layer], np.float32), _opacity(view))
    return colours.as_bytes(picture)


class _FramedImage(AxesImage):
    """Remembers its frame, so that features of any CRS can be drawn over it later."""

    frame: Frame


def shown_frame(axes: Axes) -> Frame | None:
    """The frame of the first overview that was laid on the axes."""
    return next((image.frame for image in axes.images if isinstance(image, _FramedImage)), None)


def lay(axes: Axes, pixels: Bytes, view: Overview, frame: Frame) -> None:
    """Put an overview's pixels in their place, and leave the axes' limits as they are."""
    corner = Affine.translation(view.window.left, view.window.top)
    place = Affine2D(np.array(frame.grid.affine @ corner @ Affine.scale(view.factor)).reshape(3, 3))
    extent = (0, pixels.shape[1], pixels.shape[0], 0)
    image = _FramedImage(axes, interpolation="antialiased", origin="upper", extent=extent)
    image.set(data=pixels, transform=place + axes.transData, clip_path=axes.patch)
    image.frame = frame
    axes.add_image(image)


def label(axes: Axes, frame: Frame, title: str) -> None:
    """Set the axes' limits, aspect, ticks and names, and add a scale bar."""
    x, y = frame.limits
    axes.set(xlim=x, ylim=y, xlabel=frame.names[0], ylabel=frame.names[1], aspect=frame.aspect)
    axes.set_facecolor(tuple(np.divide(colours.NODATA, 255)))
    axes.set_title(title, loc="left", fontsize=11, parse_math=False)
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.spines[:].set_visible(False)
    axes.apply_aspect()
    for axis, pixels in ((axes.xaxis, axes.bbox.width), (axes.yaxis, axes.bbox.height)):
        bins = max(int(pixels / axes.figure.dpi / 1.3), 2)
        axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10]))
    axes.tick_params("y", labelrotation=90)
    for tick in axes.get_yticklabels():
        tick.set(va="center")
    if frame.metres:
        _scale_bar(axes, frame, frame.metres[0])


def key(axes: Axes, stretch: Normalize, units: str) -> None:
    """A bar of the backscatter's greys, in the right margin of a `sheet`."""
    figure = axes.figure
    box = [figure.bbox.width - RIGHT + 14, BOTTOM, 14, max(axes.bbox.height, 160)]
    bar = figure.add_axes(tuple(np.array(box) / np.tile(figure.bbox.size, 2)))
    name = "value" if units == "linear" else "backscatter (dB)"
    figure.colorbar(ScalarMappable(stretch, colours.GREYS), bar, label=name)


def save(figure: Figure, path: Path) -> None:
    """Write a PNG that carries our mark."""
    options = {"compress_level": 1}  # speckle hardly compresses
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in the title, a file's name
        figure.savefig(path, dpi=DPI, format="png", metadata={"Comment": MARK}, pil_kwargs=options)


def _opacity(view: Overview) -> Floats:
    """Full where a line crosses a block. Where blocks hold many lines, it shows their density."""
    counts = view.marks[view.marks > 0]
    full = max(view.factor, float(np.percentile(counts, 90))) if counts.size else 1.0
    return np.asarray(np.minimum(view.marks / full, 1))


def _scale_bar(axes: Axes, frame: Frame, metres: float) -> None:
    """Draw under the axes a round length that is at most a fifth of their width."""
    most = frame.spans[0] * metres / 5
    lengths = np.array([0.5, 1, 2, 5]) * 10.0 ** np.floor(np.log10(most))
    length = lengths[lengths <= most][-1]
    text = f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    thickness = frame.spans[1] * 0.03 * axes.figure.dpi / axes.bbox.height
    form = {"size_vertical": thickness, "sep": 2, "frameon": False}
    under_ticks = axes.transAxes + ScaledTranslation(0, -0.29, axes.figure.dpi_scale_trans)
    place = {"bbox_to_anchor": (1, 0), "bbox_transform": under_ticks, "pad": 0, "borderpad": 0}
    bar = AnchoredSizeBar(axes.transData, length / metres, text, "upper right", **place, **form)
    axes.add_artist(bar).set_clip_on(False)
