"""GeoTIFF, VRT and whatever else GDAL opens, through rasterio."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from rasterio.enums import ColorInterp, Interleaving, MaskFlags
from rasterio.errors import RasterioError

from saredge.core.geometry import Box, Shape
from saredge.core.scene import Pixels, Raw
from saredge.errors import InputError
from saredge.inputs.formats.gdal_handles import DatasetHandle, opened
from saredge.inputs.formats.raster_files import checked_files
from saredge.inputs.formats.raster_grid import raster_grid
from saredge.inputs.formats.source import Plane, Source, VariableChooser, listed
from saredge.inputs.formats.spool import LONGEST_SIDE
from saredge.inputs.formats.windows import first_cause, planes_of
from saredge.inputs.formats.xarray import open_netcdf
from saredge.storage.location import Location
from saredge.storage.redaction import redact

Parts = Mapping[str, tuple[Location | str, int]]
"""What opens each part of a container, and its size in pixels: 1 if unknown."""

_SIZE = re.compile(r"\[(?:\d+x)*(\d+)x(\d+)\]")
_DUAL = re.compile(r"_1SD([VH])_[^/]*/?$")
"""In the name of a Sentinel-1 product with two polarisations."""
_FAILED_BLOCK = re.compile(r"(.+), band \d+: IReadBlock failed")
_IMAGE_SUFFIXES = (".tif", ".tiff", ".img")


@dataclass(frozen=True)
class RasterReader:
    """The bands of one type in a dataset, or their masks."""

    handle: DatasetHandle
    shape: Shape
    dtype: np.dtype[Any]
    chunks: Shape
    interleaved: int = 0
    """The number of bands, if each chunk holds them all."""
    masks: bool = False
    driver: str = ""

    @property
    def name(self) -> str:
        return redact(str(self.handle.where))

    def siblings(self, plane: int) -> Sequence[int]:
        return range(self.interleaved) or [plane]

    def read(self, planes: Sequence[int], box: Box) -> Raw:
        window = (box.top, box.bottom), (box.left, box.right)
        with self.handle.borrowed() as dataset:
            read = dataset.read_masks if self.masks else dataset.read
            try:
                values: Raw = read([plane + 1 for plane in planes], window=window)
            except RasterioError as error:
                raise OSError(_failure(error)) from None
        return values

    def unwritten(self, plane: int, box: Box) -> None:
        """Always None: rasterio cannot tell which blocks are stored."""


def _failure(error: BaseException) -> str:
    """The first cause, after the name of the file in which it lies: in a mosaic, the frame."""
    messages, cause = [], error.__cause__
    while cause:
        messages.append(str(cause))
        cause = cause.__cause__
    files = [found[1] for message in messages if (found := _FAILED_BLOCK.match(message))]
    return ": ".join([*files[-1:], first_cause(error)])


def open_raster(name: Location | str, choose: VariableChooser) -> list[Source]:
    """The raster that GDAL knows by this name, or the chosen parts of a container."""
    try:
        with opened(_product(name)) as dataset:
            if isinstance(name, Location) and not name.remote and _is_netcdf(dataset):
                return open_netcdf(name).sources(choose)
            # Of the three swaths of a Sentinel-1 SLC, GDAL would give the first alone.
            swaths = dataset.driver == "SAFE" and dataset.tags().get("PRODUCT_TYPE") == "SLC"
            if dataset.count and not swaths:
                if dataset.driver == "SAFE":
                    return [_grd(name, dataset)]
                return _pages(_product(name), dataset)
            parts = _members(name) if swaths else _subdatasets(dataset)
    except (RasterioError, BadZipFile) as error:
        if isinstance(error, BadZipFile) or not (parts := _members(name)):
            cause = first_cause(error)
            raise InputError(f"cannot open {redact(str(name))} as a raster: {cause}") from None
    chosen = choose(str(name), {part: size for part, (_, size) in parts.items()})
    return [source for part in chosen for source in open_raster(_placed(parts[part][0]), choose)]


def _is_netcdf(dataset: Any) -> bool:
    """Whether it is NetCDF under another suffix, whose grid GDAL would lose or flip."""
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
    images = {f.rpartition(".")[0]: f for f in files if f.lower().endswith(_IMAGE_SUFFIXES)}
    # Older PALSAR mosaics are ENVI files with no suffix.
    images |= {f: f for f in files if f"{f}.hdr" in files and f not in images.values()}
    return {name: (files[images[name]], 1) for name in sorted(images)}


def _subdatasets(dataset: Any) -> Parts:
    tags, parts = dataset.tags(ns="SUBDATASETS"), {}
    for key in (key for key in tags if key.endswith("_NAME")):
        size = _SIZE.search(tags.get(key.replace("_NAME", "_DESC"), ""))
        pixels = int(size[1]) * int(size[2]) if size else 1
        parts[tags[key].rpartition(":")[2].strip("/")] = tags[key], pixels
    return parts


def _placed(name: Location | str) -> Location | str:
    """The NetCDF name of an HDF5 array that CF places, as in NISAR: only that driver reads CF."""
    if isinstance(name, str) and name.startswith("HDF5:"):
        head, _, path = name.removeprefix("HDF5").rpartition(":")
        with suppress(RasterioError), opened(other := f"NETCDF{head}:/{path.strip('/')}") as cf:
            return name if cf.transform.is_identity else other
    return name


def _grd(name: Location | str, dataset: Any) -> Source:
    """A Sentinel-1 GRD, checked for damaged or deleted polarisations, which GDAL passes over."""
    source = _source(_product(name), dataset)
    if len(files := _members(name)) > dataset.count:
        raise InputError(
            f"only {dataset.count} of the measurements of {name} can be read "
            f"({listed(list(files))}): the others are damaged or lack their annotation"
        )
    dual = _DUAL.search(source.name)
    absent = {"V": "VV VH", "H": "HH HV"}[dual[1]].split() if dual else []
    present = {plane.name for plane in source.planes}
    return replace(source, left_out=tuple(f"the absent {p}" for p in absent if p not in present))


def _pages(name: Location | str, dataset: Any) -> list[Source]:
    """A raster, with the further images of its shape in a TIFF or NITF file as bands."""
    first, more, left_out = _source(name, dataset), [], []
    tags = dataset.tags(ns="SUBDATASETS") if dataset.driver in ("GTiff", "NITF") else {}
    for number in range(2, len(tags) // 2 + 1):
        with opened(page := tags[f"SUBDATASET_{number}_NAME"]) as other:
            if other.shape == dataset.shape and not first.grid.difference(raster_grid(page, other)):
                planes = _source(page, other).planes
                more += [replace(plane, name=f"page {number} {plane.name}") for plane in planes]
            else:
                left_out.append(f"page {number} of {first.name}")
    return [replace(first, planes=(*first.planes, *more), left_out=(*first.left_out, *left_out))]


def _source(name: Location | str, dataset: Any) -> Source:
    bands = [b for b in range(dataset.count) if dataset.colorinterp[b] != ColorInterp.alpha]
    files = tuple(dict.fromkeys(checked_files(dataset)))
    planes = tuple(_planes(DatasetHandle.create(name), dataset, bands or [0]))
    title = redact(str(name))
    alpha = (f"the alpha band of {title}",) * (len(planes) < dataset.count)
    return Source(title, planes, raster_grid(name, dataset), files, dataset.tags(), alpha)


def band_of(handle: DatasetHandle, band: int) -> Plane:
    """One band of a raster, counted from 0."""
    with handle.borrowed() as dataset:
        return next(_planes(handle, dataset, [band]))


def _planes(handle: DatasetHandle, dataset: Any, bands: Sequence[int]) -> Iterator[Plane]:
    chunks, count = _chunks(dataset), dataset.count
    together = count if dataset.interleaving == Interleaving.pixel else 0
    reader = partial(RasterReader, handle, dataset.shape, chunks=chunks, driver=dataset.driver)
    pixels = {
        kind: planes_of(reader(_dtype(kind), interleaved=together), count)
        for kind in set(dataset.dtypes)
    }
    masks = planes_of(reader(_dtype("u1"), masks=True), count)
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
            coords={"band": band + 1},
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
    """The shape of the stored blocks. A VRT's first source tells whether stripes lie beneath."""
    rows, columns = dataset.block_shapes[0]
    if dataset.driver == "VRT" and len(dataset.files) > 1:
        with suppress(RasterioError), opened(dataset.files[1]) as source:
            if source.count and max(beneath := _chunks(source)) > LONGEST_SIDE:
                rows, columns = beneath
    return rows, columns
