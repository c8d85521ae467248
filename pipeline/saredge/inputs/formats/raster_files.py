"""The files behind a GDAL dataset, and whether they are whole.

Most drivers fail where a file ends early. Those for ENVI, PCIDSK, classic NetCDF and a VRT's raw
bands give zeros instead, so the lengths of such files are checked.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from rasterio.errors import RasterioError

from saredge.errors import InputError
from saredge.inputs.formats.gdal_handles import opened
from saredge.inputs.formats.xarray import open_netcdf
from saredge.storage.location import S3, Location

_ARCHIVE = re.compile(r"/vsi(zip|gzip|tar)/")
_ADDED = (".aux.xml", ".ovr")
"""The statistics and overviews that a GIS adds when it shows a file."""
_SELF_CHECKING = (".tif", ".tiff", ".jp2", ".msk", *_ADDED)
"""A mosaic's frames of these kinds need not be opened to be checked."""


def checked_files(dataset: Any, above: tuple[Path, ...] = ()) -> Iterator[Location]:
    """The files that hold the pixels, with a VRT's sources. One that is cut short is refused."""
    if (path := Path(dataset.name).resolve()) in above:
        raise InputError(f"{path} is among its own sources: build the VRT again without it")
    _check_length(dataset)
    if dataset.driver == "GTI" and Path(dataset.name.removeprefix("GTI:")).is_file():
        _check_index(dataset.name)
    for number, name in enumerate(dataset.files):
        if number and name.lower().endswith(".vrt"):
            with opened(name) as nested:
                yield from checked_files(nested, (*above, path))
            continue
        if number and dataset.driver == "VRT" and not name.lower().endswith(_SELF_CHECKING):
            # A raw band's file is no dataset, and any other fails when it is read.
            with suppress(RasterioError), opened(name) as frame:
                _check_length(frame)
        if _ARCHIVE.match(name):
            inside = Path(_ARCHIVE.sub("", name))
            yield from (Location.parse(p) for p in (inside, *inside.parents) if p.is_file())
        elif name.startswith("/vsis3/") or ("://" not in name and not name.endswith(_ADDED)):
            yield location_of(name)


def location_of(name: str) -> Location:
    """The file that GDAL knows by this name."""
    return Location.parse(re.sub("^/vsis3/", S3, name))


def _check_length(dataset: Any) -> None:
    for name, needed in _stated_lengths(dataset):
        if "://" not in name and (entry := location_of(name).entry()) and entry.size < needed:
            raise InputError(f"{location_of(name)} is truncated: {entry.size} of {needed} bytes")
    if dataset.driver == "netCDF" and dataset.files and Path(dataset.files[0]).is_file():
        open_netcdf(Location.parse(dataset.files[0]))


def _check_index(name: str) -> None:
    """Open each frame of a tile index: GDAL would read one that it cannot open as nodata."""
    from pyogrio import raw, read_info  # on demand: it loads a second GDAL, of 33 MB

    index, layer, column = Path(name.removeprefix("GTI:")), None, None
    folder = index.parent
    if index.suffix == ".gti":
        root = ElementTree.parse(index).getroot()
        layer, column = root.findtext("IndexLayer"), root.findtext("LocationField")
        index = Path(_beside(folder, root.findtext("IndexDataset", "")))
    stated = read_info(index, layer)["layer_metadata"] or {}
    column = column or stated.get("LOCATION_FIELD", "location")
    for frames in raw.read(index, layer=layer, columns=[column], read_geometry=False)[3]:
        for frame in filter(None, frames):
            with opened(_beside(folder, frame)) as dataset:
                _check_length(dataset)


def _beside(folder: Path, name: str) -> str:
    return str(folder / name) if (folder / name).exists() else name


def _stated_lengths(dataset: Any) -> Iterator[tuple[str, int]]:
    files = dataset.files
    if dataset.driver == "ENVI":
        header = dataset.tags(ns="ENVI")
        if header.get("file_compression", "0") == "0":
            size = dataset.height * dataset.width * sum(map(_item_size, dataset.dtypes))
            yield files[0], int(header.get("header_offset", 0)) + size
    elif dataset.driver == "PCIDSK" and Path(files[0]).is_file():
        with Path(files[0]).open("rb") as file:
            yield files[0], 512 * int(file.read(32)[16:])
    elif dataset.driver == "VRT" and not all(n.lower().endswith(_SELF_CHECKING) for n in files[1:]):
        yield from _raw_lengths(dataset)


def _raw_lengths(vrt: Any) -> Iterator[tuple[str, int]]:
    """The file of each raw band of a VRT, and the length that its offsets need."""
    root = ElementTree.fromstring(vrt.tags(ns="xml:VRT")["xml:VRT"])
    for band, kind in zip(root.findall("VRTRasterBand"), vrt.dtypes, strict=True):
        if (file := band.find("SourceFilename")) is None:
            continue
        start, across, down = (
            int(band.findtext(f"{key}Offset", "0")) for key in ("Image", "Pixel", "Line")
        )
        last = start + max(across, 0) * (vrt.width - 1) + max(down, 0) * (vrt.height - 1)
        folder = vrt.files[0].rpartition("/")[:2] if file.get("relativeToVRT") == "1" else ()
        yield "".join([*folder, file.text or ""]), last + _item_size(kind)


def _item_size(kind: str) -> int:
    return 4 if kind == "complex_int16" else np.dtype(kind).itemsize
