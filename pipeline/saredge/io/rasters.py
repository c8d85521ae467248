"""GeoTIFF, VRT and whatever else GDAL opens, through rasterio."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from rasterio.enums import ColorInterp, Interleaving, MaskFlags
from rasterio.errors import RasterioError

from saredge.errors import InputError
from saredge.geometry import Box, Shape
from saredge.io.arrays import open_netcdf
from saredge.io.datasets import Lender, opened
from saredge.io.grid import IDENTITY, ControlPoint, Grid
from saredge.io.pixels import first_cause, planes_of
from saredge.io.source import Choice, Plane, Source
from saredge.io.spool import LONGEST_SIDE
from saredge.locations import S3, Location
from saredge.redaction import redact
from saredge.scene import Pixels, Raw

Parts = Mapping[str, tuple[Location | str, int]]
"""What opens each part of a container, and its size in pixels: 1 if unknown."""

_ARCHIVE = re.compile(r"/vsi(zip|gzip|tar)/")
_SIZE = re.compile(r"\[(?:\d+x)*(\d+)x(\d+)\]")
_IMAGE_SUFFIXES = (".tif", ".tiff", ".img")


@dataclass(frozen=True)
class RasterReader:
    """The bands of one type in a dataset, or their masks."""

    lender: Lender
    shape: Shape
    dtype: np.dtype[Any]
    chunks: Shape
    interleaved: int = 0
    """The number of bands, if each chunk holds them all."""
    masks: bool = False

    @property
    def name(self) -> str:
        return redact(str(self.lender.where))

    def siblings(self, plane: int) -> Sequence[int]:
        return range(self.interleaved) or [plane]

    def read(self, planes: Sequence[int], box: Box) -> Raw:
        window = (box.top, box.bottom), (box.left, box.right)
        with self.lender.borrowed() as dataset:
            read = dataset.read_masks if self.masks else dataset.read
            values: Raw = read([plane + 1 for plane in planes], window=window)
        return values

    def unwritten(self, plane: int, box: Box) -> None:
        """rasterio cannot tell."""


def open_raster(name: Location | str, choose: Choice) -> list[Source]:
    """The raster that GDAL knows by this name, or the chosen parts of a container."""
    try:
        with opened(_product(name)) as dataset:
            if isinstance(name, Location) and not name.remote and _is_netcdf(dataset):
                return open_netcdf(name).sources(choose)
            # Of the three swaths of a Sentinel-1 SLC, GDAL would give the first alone.
            swaths = dataset.driver == "SAFE" and dataset.tags().get("PRODUCT_TYPE") == "SLC"
            if dataset.count and not swaths:
                return [_source(_product(name), dataset)]
            parts = _members(name) if swaths else _subdatasets(dataset)
    except (RasterioError, BadZipFile) as error:
        if isinstance(error, BadZipFile) or not (parts := _members(name)):
            cause = first_cause(error)
            raise InputError(f"cannot open {redact(str(name))} as a raster: {cause}") from None
    chosen = choose(str(name), {part: size for part, (_, size) in parts.items()})
    return [source for part in chosen for source in open_raster(_placed(parts[part][0]), choose)]


def _is_netcdf(dataset: Any) -> bool:
    """Under another suffix, GDAL would lose its grid or turn it upside down."""
    return dataset.driver == "netCDF" or "_NCProperties" in dataset.tags()


def _product(name: Location | str) -> Location | str:
    """What GDAL opens for a zipped product: the one file or folder in it."""
    if not isinstance(name, Location) or name.suffix != ".zip":
        return name
    with ZipFile(name.path) as archive:
        tops = {member.partition("/")[0] for member in archive.namelist()}
    return f"/vsizip/{name}/{tops.pop() if len(tops) == 1 else ''}"


def _members(name: Location | str) -> Parts:
    """The images in a folder, in an archive, or beside the header of a SNAP product."""
    if not isinstance(name, Location):
        return {}
    if name.suffix == ".zip":
        with ZipFile(name.path) as archive:
            files: dict[str, Any] = {m: f"/vsizip/{name}/{m}" for m in archive.namelist()}
    else:
        folder = name.parent / f"{name.name[:-4]}.data" if name.suffix == ".dim" else name
        below = folder / "measurement" if (folder / "measurement").is_folder() else folder
        files = {child: below / child for child in below.children()}
    images = sorted(file for file in files if file.lower().endswith(_IMAGE_SUFFIXES))
    return {file.rpartition(".")[0]: (files[file], 1) for file in images}


def _subdatasets(dataset: Any) -> Parts:
    tags, parts = dataset.tags(ns="SUBDATASETS"), {}
    for key in (key for key in tags if key.endswith("_NAME")):
        size = _SIZE.search(tags.get(key.replace("_NAME", "_DESC"), ""))
        pixels = int(size[1]) * int(size[2]) if size else 1
        parts[tags[key].rpartition(":")[2].strip("/")] = tags[key], pixels
    return parts


def _placed(name: Location | str) -> Location | str:
    """NISAR and OPERA place HDF5 arrays by CF, which only GDAL's NetCDF driver follows."""
    if isinstance(name, str) and name.startswith("HDF5:"):
        head, _, path = name.removeprefix("HDF5").rpartition(":")
        with suppress(RasterioError), opened(other := f"NETCDF{head}:/{path.strip('/')}") as cf:
            return name if cf.transform.is_identity else other
    return name


def _source(name: Location | str, dataset: Any) -> Source:
    bands = [b for b in range(dataset.count) if dataset.colorinterp[b] != ColorInterp.alpha]
    files = tuple(dict.fromkeys(_files(dataset)))
    planes = tuple(_planes(Lender.create(name), dataset, bands or [0]))
    return Source(redact(str(name)), planes, _grid(dataset), files, dataset.tags())


def _planes(lender: Lender, dataset: Any, bands: Sequence[int]) -> Iterator[Plane]:
    chunks, count = _chunks(dataset), dataset.count
    together = count if dataset.interleaving == Interleaving.pixel else 0
    pixels = {
        kind: planes_of(RasterReader(lender, dataset.shape, _dtype(kind), chunks, together), count)
        for kind in set(dataset.dtypes)
    }
    masks = planes_of(RasterReader(lender, dataset.shape, _dtype("u1"), chunks, masks=True), count)
    for band in bands:
        tags = dataset.tags() | dataset.tags(band + 1)
        tags = {key.lower(): text for key, text in tags.items()}
        title, fill = dataset.descriptions[band], dataset.nodatavals[band]
        yield Plane(
            title or dataset.tags(band + 1).get("POLARIZATION") or str(band + 1),
            pixels[dataset.dtypes[band]][band],
            chunks,
            () if fill is None else (fill,),
            dataset.scales[band],
            dataset.offsets[band],
            tuple(filter(None, (dataset.units[band], tags.get("units"), tags.get("unit"), title))),
            _valid(dataset, band, pixels, masks),
        )


def _valid(
    dataset: Any, band: int, pixels: Mapping[str, Sequence[Pixels]], masks: Sequence[Pixels]
) -> Pixels | None:
    # GDAL takes an alpha band as the mask only in files of two or four bands without nodata.
    if dataset.count > 1 and ColorInterp.alpha in dataset.colorinterp:
        alpha: int = dataset.colorinterp.index(ColorInterp.alpha)
        return pixels[dataset.dtypes[alpha]][alpha]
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


def _grid(dataset: Any) -> Grid:
    grid = Grid(dataset.shape, crs=_wkt(dataset.crs), rpcs=dataset.rpcs and dataset.rpcs.to_dict())
    if (transform := tuple(dataset.transform)[:6]) != IDENTITY:
        return replace(grid, transform=transform)
    points, crs = dataset.gcps
    gcps = tuple(ControlPoint(p.row, p.col, p.x, p.y, p.z or 0.0) for p in points)
    return replace(grid, crs=_wkt(crs), gcps=gcps) if gcps else grid


def _wkt(crs: Any) -> str | None:
    return crs.to_wkt(version="WKT2_2019") if crs else None


def _files(dataset: Any, above: tuple[Path, ...] = ()) -> Iterator[Location]:
    """Bar the statistics and overviews that a GIS adds when it shows the file."""
    if (path := Path(dataset.name).resolve()) in above:
        raise InputError(f"{path} is among its own sources: build the VRT again without it")
    for number, name in enumerate(dataset.files):
        if number and name.lower().endswith(".vrt"):
            with opened(name) as nested:
                yield from _files(nested, (*above, path))
        elif name.startswith("/vsis3/"):
            yield Location.parse(S3 + name.removeprefix("/vsis3/"))
        elif _ARCHIVE.match(name):
            inside = Path(_ARCHIVE.sub("", name))
            yield from (Location.parse(p) for p in (inside, *inside.parents) if p.is_file())
        elif "://" not in name and not name.endswith((".aux.xml", ".ovr")):
            yield Location.parse(name)
