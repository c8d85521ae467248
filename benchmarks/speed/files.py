"""Writes a scene in each format. A file is written when it is first needed."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
import xarray as xr
import zarr

import saredge
from benchmarks import dates, mosaics, scenes
from saredge.core.geometry import Box
from saredge.inputs.image import open_image
from saredge.simulation import fields, speckle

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


def _speckle(seed):
    return speckle((mosaics.PERIOD,) * 2, 4, rng=seed)


def _ground(seed):
    """The fields of the simulated scene, without their speckle."""
    return mosaics.spread(fields((1000, 1000), 4, rng=np.random.default_rng(seed)).clean)


def _other(path, side, origin):
    """A second band. A real raster has no other speckle, so it is transposed."""
    simulated = isinstance(origin, int)
    _store(path, side, _ground(origin) * _speckle(origin + 1) if simulated else _period(origin).T)


def _coast(path, side, origin):
    """The scene, a third of it under winding channels 15 dB darker than its mean."""
    land, (y, x) = _period(origin), np.ogrid[: mosaics.PERIOD, : mosaics.PERIOD]
    wet = (y + 60 * np.sin(x / 80)) % 512 < 170
    _store(path, side, np.where(wet, _speckle(0) * np.float32(land.mean() / 32), land))


def _scenes(path, side, origin):
    """Four or more overlapping GeoTIFFs that hold as many pixels as the scene."""
    path.mkdir()
    own = min(scenes.SIDE, side // 2)
    period, grid = _period(origin), (side // own,) * 2
    scenes.write_scenes(
        path, lambda _, box: scenes.cut(period, box), grid, 64, {"tiled": True}, own
    )


def _dates(path, side, origin):
    """Four simulated dates that hold as many pixels as the scene."""
    cube = dates.cube(4, side // 2).chunk(y=mosaics.CHUNK, x=mosaics.CHUNK)
    cube.to_zarr(path, zarr_format=2)


def _result(function, path, side, origin):
    function(write(path.with_name("image.zarr"), side, origin), path)


def _dataset(path, side, origin):
    return xr.open_zarr(write(path.with_name("image.zarr"), side, origin)).drop_encoding()


def _sharded(path, side, origin):
    encoding = {VARIABLE: {"chunks": (512, 512), "shards": (2048, 2048)}}
    _dataset(path, side, origin).chunk(2048).to_zarr(path, encoding=encoding, consolidated=False)


def _netcdf(path, side, origin):
    encoding = {VARIABLE: {"chunksizes": (min(side, 512),) * 2, "zlib": True, "complevel": 1}}
    _dataset(path, side, origin).to_netcdf(path, encoding=encoding)


def _tiled(path, side, origin, convert=np.asarray):
    pixels = convert(_dataset(path, side, origin)[VARIABLE].values)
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
    "coast.zarr": _coast,
    "scenes": _scenes,
    "dates.zarr": _dates,
    "edges.zarr": partial(_result, saredge.detect),
    "regions.zarr": partial(_result, saredge.regions),
    "decibels.tif": partial(_tiled, convert=lambda power: 10 * np.log10(power)),
    "sharded.zarr": _sharded,
    "image.nc": _netcdf,
    "tiled.tif": _tiled,
    "striped.tif": _converted("GTiff", compress="deflate", zlevel=1),
    "cog.tif": _converted("COG", compress="zstd", level=1, overviews="none"),
    "mosaic.vrt": _converted("VRT"),
}
