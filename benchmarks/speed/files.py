"""Writes a scene in each format. A file is written when it is first needed."""

import warnings
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
import xarray as xr
import zarr

from benchmarks import mosaics
from saredge import Settings
from saredge.core.geometry import Box
from saredge.inputs.image import open_image
from saredge.products.rasters.stored import run_stored

VARIABLE = "backscatter"


def write(path: Path, side, origin):
    """`origin` is a seed or the path of a raster, whose first band is mirrored to any size."""
    if not path.exists():
        _WRITERS[path.name](path, side, origin)
    return path


def _period(origin):
    if isinstance(origin, int):
        return mosaics.simulated(origin)
    scene = open_image(origin).scene
    corner = Box.whole(tuple(min(size, mosaics.PERIOD) for size in scene.shape))
    power = next(iter(scene.tile(corner, 0).bands))
    # The peers know no nodata.
    return mosaics.spread(np.where(power > 0, power, np.nanmedian(power)))


def _store(path, side, period):
    zarr.create_group(path, zarr_format=2)
    mosaics.write_mosaic(path / VARIABLE, (side, side), period)
    zarr.open_array(path / VARIABLE).attrs["_ARRAY_DIMENSIONS"] = ["y", "x"]
    zarr.consolidate_metadata(path)


def _other(path, side, origin):
    _store(path, side, _period(origin + 1) if isinstance(origin, int) else _period(origin).T)


def _edges(path, side, origin):
    run_stored(write(path.with_name("image.zarr"), side, origin), path, Settings())


def _dataset(path, side, origin):
    return xr.open_zarr(write(path.with_name("image.zarr"), side, origin)).drop_encoding()


def _sharded(path, side, origin):
    encoding = {VARIABLE: {"chunks": (512, 512), "shards": (2048, 2048)}}
    _dataset(path, side, origin).chunk(2048).to_zarr(path, encoding=encoding, consolidated=False)


def _netcdf(path, side, origin):
    encoding = {VARIABLE: {"chunksizes": (min(side, 512),) * 2, "zlib": True, "complevel": 1}}
    _dataset(path, side, origin).to_netcdf(path, encoding=encoding)


def _tiled(path, side, origin):
    pixels = _dataset(path, side, origin)[VARIABLE].values
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 4e5, 0, -10, 58e5)}
    with rasterio.open(
        path, "w", "GTiff", side, side, 1, dtype="float32", tiled=True, **place
    ) as file:
        file.write(pixels, 1)


def _converted(driver, **options):
    def convert(path, side, origin):
        tiled = write(path.with_name("tiled.tif"), side, origin)
        with warnings.catch_warnings(action="ignore"):
            rasterio.shutil.copy(tiled, path, driver, **options)

    return convert


_WRITERS = {
    "image.zarr": lambda path, side, origin: _store(path, side, _period(origin)),
    "other.zarr": _other,
    "edges.zarr": _edges,
    "sharded.zarr": _sharded,
    "image.nc": _netcdf,
    "tiled.tif": _tiled,
    "striped.tif": _converted("GTiff", compress="deflate", zlevel=1),
    "cog.tif": _converted("COG", compress="zstd", level=1, overviews="none"),
    "mosaic.vrt": _converted("VRT"),
}
