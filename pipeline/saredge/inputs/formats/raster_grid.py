"""The grid of a GDAL dataset, with the georeferencing that products keep beside their pixels."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.errors import RasterioError

from saredge.geo.cf import axes_transform
from saredge.geo.control_points import control_points, lattice
from saredge.geo.grid import IDENTITY, ControlPoint, Grid
from saredge.inputs.formats.gdal_handles import opened
from saredge.inputs.formats.snap import with_tie_points
from saredge.storage.location import Location

_HDF5_AXES = (("yCoordinates", "xCoordinates"), ("y_coordinates", "x_coordinates"))
"""As NISAR and OPERA name the pixel centres."""
_BURSTS = re.compile(r"s1\w-[ie]w\d-slc-[^/]*$")
_OVERLAP = (
    "this swath's bursts overlap, so places along the track are up to 2 km off: "
    "join the bursts first, or take one from an EOPF product"
)


def raster_grid(name: Location | str, dataset: Any) -> Grid:
    """The grid of the open dataset of that name."""
    grid = Grid(dataset.shape, crs=_wkt(dataset.crs), rpcs=dataset.rpcs and dataset.rpcs.to_dict())
    if (transform := tuple(dataset.transform)[:6]) != IDENTITY:
        return replace(grid, transform=transform)
    points, crs = dataset.gcps
    # GDAL gives a SNAP GeoTIFF's four corners as control points, and the rest as such arrays.
    if len(points) <= 4 and "X_DATASET" in (tags := dataset.tags(ns="GEOLOCATION")):
        return _with_geolocation(grid, tags)
    if gcps := tuple(ControlPoint(p.row, p.col, p.x, p.y, p.z or 0.0) for p in points):
        remark = _OVERLAP if _BURSTS.search(str(name)) else ""
        return replace(grid, crs=_wkt(crs), gcps=gcps, remark=remark)
    if str(name).startswith("HDF5:"):
        return _with_hdf5_axes(grid, str(name), dataset.files[0])
    return with_tie_points(grid, name) if dataset.driver == "ENVI" else grid


def _wkt(crs: Any) -> str | None:
    return CRS.from_user_input(crs).to_wkt(version="WKT2_2019") if crs else None


def _with_geolocation(grid: Grid, tags: dict[str, str]) -> Grid:
    """Place a grid by the arrays of x and y that GDAL's GEOLOCATION metadata names."""
    ground = []
    for axis in "YX" if tags.get("SWAP_XY", "").upper() in ("YES", "TRUE") else "XY":
        try:
            with opened(tags[f"{axis}_DATASET"]) as file:
                (rows, columns), band = lattice(file.shape), int(tags.get(f"{axis}_BAND", 1))
                windows = (((row, row + 1), (0, file.width)) for row in rows)
                lines = [file.read(band, window=at, masked=True)[0, columns] for at in windows]
                scale, offset = file.scales[band - 1], file.offsets[band - 1]
        except RasterioError:
            return replace(grid, remark="the geolocation arrays that it names cannot be read")
        if len(rows) < 2:
            return replace(grid, remark="its geolocation arrays have one dimension: warp it")
        ground.append(
            np.array([line.astype(float).filled(np.nan) for line in lines]) * scale + offset
        )
    half = 0.5 if tags.get("GEOREFERENCING_CONVENTION") == "PIXEL_CENTER" else 0.0
    row, column = (
        float(tags.get(f"{key}_OFFSET", 0)) + (numbers + half) * float(tags.get(f"{key}_STEP", 1))
        for key, numbers in (("LINE", rows[:, None]), ("PIXEL", columns))
    )
    crs = _wkt(tags.get("SRS", "EPSG:4326"))
    return replace(grid, crs=crs, gcps=control_points(row, column, *ground))


def _with_hdf5_axes(grid: Grid, name: str, file: str) -> Grid:
    """Place an HDF5 array by the axes and the `projection` in its group.

    GDAL's NetCDF driver would do so, but cannot open pairs of half floats (NISAR's complex32).
    """
    group = name.rpartition("/")[0]
    for names in _HDF5_AXES:
        with suppress(RasterioError):
            y, x = (_read(f"{group}/{axis}") for axis in names)
            break
    else:
        return replace(grid, remark="its HDF5 group has no map coordinates: geocode it first")
    if (y.size, x.size) != grid.shape or not (transform := axes_transform(y, x)):
        return replace(grid, remark=f"{' and '.join(names)} are not even axes of this array")
    with opened(file) as root:
        tags = root.tags()
    key = f"{group.rpartition(':')[2]}/projection".strip("/").replace("/", "_")
    code = tags.get(f"{key}_epsg_code", "").strip()
    crs = f"EPSG:{code}" if code.isdecimal() else tags.get(f"{key}_spatial_ref")
    return replace(grid, transform=transform, crs=_wkt(crs))


def _read(name: str) -> Any:
    with opened(name) as dataset:
        return dataset.read(1).ravel()
