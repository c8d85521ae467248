"""Other tools' edge masks. Sample windows tell which values are edges, ground and nodata."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from scipy import ndimage

from saredge.core.geometry import Box
from saredge.core.sampling import varied_windows
from saredge.errors import InputError
from saredge.inputs.formats.source import Plane, Source
from saredge.inputs.radiometry.decoder import COMMON_FILL
from saredge_kernels.arrays import Bytes, Flags
from saredge_kernels.codes import NODATA

_ENOUGH_WINDOWS = 8
_LOSSY = (".jpg", ".jpeg")


@dataclass(frozen=True)
class AsBytes:
    """A plane of any type, seen as the bytes of a layer."""

    plane: Plane
    dtype = np.dtype(np.uint8)
    ndim = 2

    @property
    def shape(self) -> tuple[int, ...]:
        return self.plane.pixels.shape

    @property
    def striped(self) -> bool:
        return getattr(self.plane.pixels, "striped", False)


@dataclass(frozen=True)
class Marks(AsBytes):
    """A mask, as an `edges` layer."""

    fills: tuple[float, ...]
    on_nodata: bool = False
    """Whether the edges are drawn on nodata, which then means "no edge"."""
    lossy: bool = False

    def __getitem__(self, window: tuple[slice, slice]) -> Bytes:
        stored, missing = read(self.plane, self.fills, window)
        marked = stored > 127 if self.lossy else stored != 0
        if self.on_nodata:
            return np.asarray(marked & ~missing).view(np.uint8)
        return np.asarray(marked.view(np.uint8) | missing * np.uint8(NODATA))


def read(plane: Plane, fills: Sequence[float], window: tuple[slice, slice]) -> tuple[Any, Flags]:
    """A window's stored values, and which of them are missing."""
    stored = np.asarray(plane.pixels[window])
    missing = stored != stored
    for fill in fills:
        missing |= stored == fill
    if plane.valid is not None:
        missing |= np.asarray(plane.valid[window]) == 0
    return stored, missing


def foreign_marks(source: Source, planes: Sequence[Plane]) -> Marks:
    """The mask that the planes hold: one plane, or the equal ones of a grey picture."""
    plane, *others = planes
    lossy = source.name.lower().endswith(_LOSSY)
    # Masks are often saved with 0 as nodata, so that a GIS shows only the edges.
    marks = Marks(plane, (*filter(None, plane.fills), COMMON_FILL), lossy=lossy)
    if plane.pixels.dtype == bool and plane.valid is None and not others:
        return replace(marks, fills=())
    boxes = list(islice(varied_windows(plane.pixels), _ENOUGH_WINDOWS))
    if others and not _is_grey(planes, boxes):
        raise InputError(f"{source.name} has {len(planes)} bands: an edge mask has one")
    return _surveyed(marks, boxes) if boxes and not lossy else marks


def _is_grey(planes: Sequence[Plane], boxes: Sequence[Box]) -> bool:
    stacks = (np.array([plane.pixels[box.slices] for plane in planes]) for box in boxes)
    return len(planes) == 3 and bool(boxes) and all((each == each[0]).all() for each in stacks)


def _surveyed(marks: Marks, boxes: Sequence[Box]) -> Marks:
    """The mask, with the meaning of its zeros and fills that its sample windows show."""
    samples = [read(marks.plane, marks.fills, box.slices) for box in boxes]
    values = np.concatenate([stored[~missing] for stored, missing in samples])
    drawn = values[values != 0]
    if len(drawn) == len(values):
        return replace(marks, on_nodata=_are_lines([~missing for _, missing in samples]))
    if (drawn == 1).any() and ((drawn == 1) | (drawn == NODATA)).all():
        return replace(marks, fills=(*marks.fills, NODATA))
    # gdal_calc declares 255 as the nodata of any byte raster, even of a mask of 0 and 255.
    if not len(drawn) and _are_lines([stored == NODATA for stored, _ in samples]):
        return replace(marks, fills=tuple(fill for fill in marks.fills if fill != NODATA))
    return marks


def _are_lines(masks: Sequence[Flags]) -> bool:
    """Whether most of the marked pixels are neither alone nor inside a filled area."""
    square = np.ones((5, 5), np.uint8)
    near = np.concatenate([ndimage.correlate(m.view(np.uint8), square)[m] for m in masks])
    return bool(2 * np.count_nonzero((near >= 4) & (near < square.size)) > len(near))
