"""GeoTIFF, VRT and whatever else GDAL opens, through rasterio."""

import json
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Interleaving, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from saredge.errors import InputError
from saredge.geometry import Box, Shape
from saredge.io.grid import IDENTITY, ControlPoint, Grid
from saredge.io.pixels import first_cause, planes_of
from saredge.io.source import Choice, Plane, Source
from saredge.io.spool import LONGEST_SIDE
from saredge.locations import S3, Location, gdal_options
from saredge.redaction import redact
from saredge.scene import Pixels, Raw

_ARCHIVE = re.compile(r"/vsi(zip|gzip|tar)/")
_WARNINGS = threading.Lock()


@contextmanager
def opened(where: Location | str, mode: str = "r", **keywords: Any) -> Iterator[Any]:
    """A rasterio dataset. An image without georeferencing draws no warning."""
    location = where if isinstance(where, Location) else None
    options = gdal_options(location if location and location.remote else None)
    # GDAL would keep what it has read of an S3 object even after the object is replaced.
    with rasterio.Env(CPL_VSIL_CURL_NON_CACHED="/vsis3/", **options):
        with _WARNINGS, warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            dataset = rasterio.open(location.gdal_path if location else where, mode, **keywords)
        with dataset:
            yield dataset


@dataclass(frozen=True)
class RasterReader:
    """Opens its file for each window: a dataset serves one thread, and hoards what it decodes."""

    where: Location | str
    shape: Shape
    dtype: np.dtype[Any]
    chunks: Shape
    interleaved: int = 0
    """The number of bands, if each chunk holds them all."""
    masks: bool = False

    @property
    def name(self) -> str:
        return redact(str(self.where))

    def siblings(self, plane: int) -> Sequence[int]:
        return range(self.interleaved) or [plane]

    def read(self, planes: Sequence[int], box: Box) -> Raw:
        window = (box.top, box.bottom), (box.left, box.right)
        with opened(self.where) as dataset:
            read = dataset.read_masks if self.masks else dataset.read
            values: Raw = read([plane + 1 for plane in planes], window=window)
        return values


def open_raster(name: Location | str, choose: Choice) -> list[Source]:
    """The raster that GDAL knows by this name, or the chosen subdatasets of a container."""
    try:
        with opened(name) as dataset:
            if dataset.count:
                return [_source(name, dataset)]
            parts = {part.rpartition(":")[2].strip("/"): part for part in dataset.subdatasets}
    except RasterioError as error:
        raise InputError(
            f"cannot open {redact(str(name))} as a raster: {first_cause(error)}"
        ) from None
    chosen = choose(str(name), dict.fromkeys(parts, 1))
    return [source for part in chosen for source in open_raster(parts[part], choose)]


def _source(name: Location | str, dataset: Any) -> Source:
    bands = [b for b in range(dataset.count) if dataset.colorinterp[b] != ColorInterp.alpha]
    planes = tuple(_planes(name, dataset, bands or [0]))
    attrs = dataset.tags()
    with suppress(KeyError, ValueError):
        attrs["saredge"] = json.loads(attrs["saredge"])
    files = tuple(dict.fromkeys(_files(dataset)))
    return Source(redact(str(name)), planes, _grid(dataset), files, attrs)


def _planes(name: Location | str, dataset: Any, bands: Sequence[int]) -> Iterator[Plane]:
    chunks, count = _chunks(dataset), dataset.count
    together = count if dataset.interleaving == Interleaving.pixel else 0
    readers = {
        kind: RasterReader(name, dataset.shape, _dtype(kind), chunks, together)
        for kind in set(dataset.dtypes)
    }
    pixels = {kind: planes_of(reader, count) for kind, reader in readers.items()}
    masks = planes_of(RasterReader(name, dataset.shape, np.dtype("u1"), chunks, masks=True), count)
    for band in bands:
        values, fill = pixels[dataset.dtypes[band]], dataset.nodatavals[band]
        yield Plane(
            dataset.descriptions[band] or str(band + 1),
            values[band],
            chunks,
            () if fill is None else (fill,),
            dataset.scales[band],
            dataset.offsets[band],
            _labels(dataset, band),
            _valid(dataset, band, pixels, masks),
        )


def _valid(dataset: Any, band: int, pixels: Any, masks: Sequence[Pixels]) -> Pixels | None:
    # GDAL takes an alpha band as the mask only in files of two or four bands without nodata.
    if dataset.count > 1 and ColorInterp.alpha in dataset.colorinterp:
        alpha = dataset.colorinterp.index(ColorInterp.alpha)
        return pixels[dataset.dtypes[alpha]][alpha]  # type: ignore[no-any-return]
    flags = dataset.mask_flag_enums[band]
    if MaskFlags.per_dataset in flags:
        return masks[0]
    return None if flags else masks[band]


def _dtype(name: str) -> np.dtype[Any]:
    return np.dtype("complex64" if name == "complex_int16" else name)


def _chunks(dataset: Any) -> Shape:
    """A VRT has blocks in name only: its first source tells whether stripes lie beneath."""
    rows, columns = dataset.block_shapes[0]
    if dataset.driver == "VRT" and len(dataset.files) > 1:
        with suppress(RasterioError), opened(dataset.files[1]) as source:
            if source.count and max(beneath := _chunks(source)) > LONGEST_SIDE:
                rows, columns = beneath
    return rows, columns


def _labels(dataset: Any, band: int) -> tuple[str, ...]:
    tags = {key.lower(): text for key, text in (dataset.tags() | dataset.tags(band + 1)).items()}
    product = tags.get("tifftag_imagedescription", "")
    texts = (dataset.units[band], tags.get("units"), tags.get("unit"), dataset.descriptions[band])
    return tuple(filter(None, (*texts, product.startswith("Sentinel-1") and product)))


def _grid(dataset: Any) -> Grid:
    grid = Grid(dataset.shape, crs=_wkt(dataset.crs), rpcs=dataset.rpcs and dataset.rpcs.to_dict())
    if (transform := tuple(dataset.transform)[:6]) != IDENTITY:
        return replace(grid, transform=transform)
    points, crs = dataset.gcps
    gcps = tuple(ControlPoint(p.row, p.col, p.x, p.y, p.z or 0.0) for p in points)
    return replace(grid, crs=_wkt(crs), gcps=gcps) if gcps else grid


def _wkt(crs: Any) -> str | None:
    return crs.to_wkt(version="WKT2_2019") if crs else None


def _files(dataset: Any) -> Iterator[Location]:
    """Bar the statistics and overviews that a GIS adds when it shows the file."""
    for number, name in enumerate(dataset.files):
        if number and name.lower().endswith(".vrt"):
            with opened(name) as nested:
                yield from _files(nested)
        elif name.startswith("/vsis3/"):
            yield Location.parse(S3 + name.removeprefix("/vsis3/"))
        elif _ARCHIVE.match(name):
            inside = Path(_ARCHIVE.sub("", name))
            yield from (Location.parse(p) for p in (inside, *inside.parents) if p.is_file())
        elif "://" not in name and not name.endswith((".aux.xml", ".ovr")):
            yield Location.parse(name)
