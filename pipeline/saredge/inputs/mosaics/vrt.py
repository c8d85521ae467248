"""The frames of a VRT that does nothing but place them."""

import posixpath
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, fromstring

import numpy as np
from rasterio.errors import RasterioError

from saredge.core.geometry import Box, Shape
from saredge.core.scene import Band, Pixels
from saredge.errors import InputError
from saredge.geo.grid import TOLERANCE
from saredge.inputs.formats.gdal import RasterReader, band_of
from saredge.inputs.formats.gdal_handles import DatasetHandle
from saredge.inputs.formats.raster_files import location_of
from saredge.inputs.formats.windows import FilePixels, first_cause
from saredge.inputs.masks.areas import own_areas
from saredge.inputs.radiometry.decoder import Decoder
from saredge.storage.redaction import redact

_PLACING = {"SourceFilename", "SourceBand", "SourceProperties", "SrcRect", "DstRect", "NODATA"}
_PLACING |= {"UseMaskBand"}
_PREFIX = re.compile(r'(NETCDF|HDF5|ZARR|GTIFF_DIR|NITF_IM):(\d+:)?"?')
"""Before the file in the name of a subdataset: NETCDF:"file.nc":vv or GTIFF_DIR:2:file.tif."""


class _Frame(NamedTuple):
    name: str
    band: int
    taken: Box
    box: Box
    fills: tuple[float, ...]


@dataclass(frozen=True)
class _Part:
    """The pixels of a frame that the VRT takes."""

    whole: Pixels
    box: Box

    @property
    def shape(self) -> Shape:
        return self.box.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.whole.dtype

    @property
    def striped(self) -> bool:
        return getattr(self.whole, "striped", False)

    def __getitem__(self, window: tuple[slice, slice]) -> Any:
        rows, columns = window
        wanted = Box(rows.start, columns.start, rows.stop, columns.stop)
        return self.whole[wanted.placed_in(self.box).slices]


def frames_of(band: Band, decoder: Decoder) -> list[tuple[Band, Box]]:
    """The scenes behind a band, read by its decoder: none unless it is such a VRT's."""
    scenes = []
    for frame in _frames(band.pixels):
        where = location_of(frame.name) if frame.name.startswith("/vsis3/") else frame.name
        try:
            plane = band_of(DatasetHandle.create(where), frame.band)
        except (RasterioError, IndexError) as error:
            raise InputError(
                f"cannot open {redact(frame.name)}, a frame of a VRT: {first_cause(error)}"
            ) from None
        rows, columns = plane.pixels.shape
        if frame.taken & Box(0, 0, rows, columns) != frame.taken:
            return []
        if not np.can_cast(plane.pixels.dtype, band.pixels.dtype):
            return []
        valid = plane.valid and _Part(plane.valid, frame.taken)
        plane = replace(plane, pixels=_Part(plane.pixels, frame.taken), valid=valid)
        stated = (fill for fill in (*frame.fills, *plane.fills) if fill == fill)
        fills = tuple(dict.fromkeys([*decoder.fills, *stated]))
        own = replace(decoder, fills=fills, areas=own_areas(plane))
        scenes.append((Band(redact(frame.name), plane.pixels, own, plane.chunks), frame.box))
    return scenes


def _frames(pixels: Pixels) -> list[_Frame]:
    if not (isinstance(pixels, FilePixels) and isinstance(pixels.reader, RasterReader)):
        return []
    if pixels.reader.driver != "VRT":
        return []
    with pixels.reader.handle.borrowed() as dataset:
        root, folder = fromstring(dataset.tags(ns="xml:VRT")["xml:VRT"]), _folder(dataset.name)
    band = root.findall("VRTRasterBand")[pixels.plane]
    sources = [child for child in band if child.tag.endswith("Source")]
    if root.get("subClass") or band.get("subClass") or len(sources) < 2:
        return []
    whole = Box.whole(pixels.shape)
    frames = (_frame(source, folder) for source in sources)
    placed = [frame for frame in frames if frame]
    return [f for f in placed if (f.box & whole).size] if len(placed) == len(sources) else []


def _folder(vrt: str) -> str:
    """Where its relative names start. GDAL follows a link to the VRT itself."""
    return posixpath.dirname(Path(vrt).resolve().as_posix() if Path(vrt).is_symlink() else vrt)


def _frame(source: Element, folder: str) -> _Frame | None:
    """A source that is copied pixel for pixel, with its values unchanged."""
    file, band = source.find("SourceFilename"), source.findtext("SourceBand", "1")
    taken, box = _box(source.find("SrcRect")), _box(source.find("DstRect"))
    plain = source.tag in ("SimpleSource", "ComplexSource") and band.isdecimal()
    if file is None or not (plain and taken and box) or {c.tag for c in source} - _PLACING:
        return None
    if taken.shape != box.shape:
        return None
    name = file.text or ""
    if file.get("relativeToVRT") == "1":
        start = found.end() if (found := _PREFIX.match(name)) else 0
        name = name[:start] + posixpath.join(folder, name[start:])
    fills = tuple(float(fill.text or "nan") for fill in source.findall("NODATA"))
    return _Frame(name, int(band) - 1, taken, box, fills)


def _box(rectangle: Element | None) -> Box | None:
    if rectangle is None:
        return None
    numbers = [float(rectangle.get(key, "0")) for key in ("yOff", "xOff", "ySize", "xSize")]
    if any(abs(number - round(number)) > TOLERANCE for number in numbers):
        return None
    top, left, rows, columns = map(round, numbers)
    return Box(top, left, top + rows, left + columns)
