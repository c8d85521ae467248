"""Sends each input to the library that reads it."""

import os
import re
from typing import Any

from saredge.errors import InputError
from saredge.inputs.formats.gdal import open_raster
from saredge.inputs.formats.source import Source, VariableChooser
from saredge.inputs.formats.xarray import open_netcdf, open_object, open_store
from saredge.inputs.formats.zarr import is_zarr
from saredge.storage.location import Location

_NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf")
_GDAL_NAME = re.compile(r"/vsi(zip|gzip|tar)/|[A-Za-z]\w+:(?!//)")
"""A file in an archive, or a subdataset such as NETCDF:"file.nc":C11."""


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike | Location)


def lasting_name(path: Any) -> str:
    """The name that opens the same input from any working folder."""
    location = Location.parse(path)
    return str(path if _is_gdal_name(path, location) else location)


def open_sources(data: Any, choose: VariableChooser) -> list[Source]:
    """The rasters or chosen variables of one path, URL or object."""
    if isinstance(data, Source):
        return [data]
    if not is_path(data):
        return open_object(data).sources(choose)
    location = Location.parse(data)
    if _is_gdal_name(data, location):
        return open_raster(data, choose)
    if not location.exists():
        raise InputError(f"{location} does not exist")
    if location.name.lower() == "manifest.safe":
        location = location.parent
    if location.name.lower().endswith((".zarr", ".zarr.zip")) or is_zarr(location):
        return open_store(location).sources(choose)
    if location.suffix in _NETCDF_SUFFIXES:
        return open_netcdf(location).sources(choose)
    return open_raster(location, choose)


def _is_gdal_name(path: Any, location: Location) -> bool:
    return isinstance(path, str) and bool(_GDAL_NAME.match(path)) and not location.exists()
