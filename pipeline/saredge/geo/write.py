"""Gives a grid to Zarr and xarray outputs, in the CF and GeoZarr conventions."""

import json
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from html import escape
from typing import Any

import numpy as np
import rioxarray  # noqa: F401 (gives xarray objects their `rio`)
import xarray as xr
import zarr
from pyproj import CRS

from saredge.geo.cf import spacing
from saredge.geo.grid import Grid, Transform

MAPPING = "spatial_ref"
_CONVENTIONS = {
    "proj": "f17cb550-5864-4468-aeb7-f3180cfb622f",
    "spatial": "689b58e2-cf7b-45e0-9fff-9cfc0883d6b4",
}
_STALE = ("_FillValue", "bounds", "coordinates", "grid_mapping")


def root_attrs(grid: Grid) -> dict[str, Any]:
    """The attributes of the group that holds the layers."""
    return {"Conventions": "CF-1.11", **_geozarr(grid)}


def layer_attrs(grid: Grid) -> dict[str, Any]:
    """The attributes that tie a stored layer to its grid."""
    if not (grid.crs or grid.placed):
        return {}
    # GDAL 3.6 reads only _CRS. xarray makes coordinates of what "coordinates" names.
    gdal = {"_CRS": {"wkt": grid.crs}} if grid.crs and not grid.gcps else {}
    coords = " ".join(name for name in _stored_names(grid).values() if name not in grid.dims)
    return {"grid_mapping": MAPPING, "coordinates": coords, **gdal, **_geozarr(grid)}


def write_grid(group: zarr.Group, grid: Grid) -> None:
    """Add the coordinate arrays and the grid mapping to a group that holds its layers already."""
    names = _stored_names(grid)
    for name, variable in _variables(_with_exact_axes(grid)).items():
        if name not in names:
            continue
        values, attrs = variable.values, _as_json(variable.attrs)
        options: dict[str, Any] = {"dimension_names": variable.dims}
        if group.metadata.zarr_format == 2:
            attrs["_ARRAY_DIMENSIONS"], options = list(variable.dims), {"fill_value": None}
        array = group.create_array(
            names[name],
            shape=values.shape,
            dtype=values.dtype,
            chunks=values.shape,
            attributes=attrs,
            config={"write_empty_chunks": True},
            overwrite=True,
            **options,
        )
        array[...] = values


def georeference(dataset: xr.Dataset, grid: Grid) -> xr.Dataset:
    """The dataset, whose variables lie on `grid.dims`, with the grid's coordinates."""
    if not (coords := _variables(grid)):
        return dataset
    result = dataset.assign_coords(xr.decode_cf(xr.Dataset(coords=coords)).coords).copy()
    if MAPPING in coords:
        for layer in result.data_vars.values():
            # As an encoding, it would keep xarray from storing the mapping as a coordinate.
            layer.attrs["grid_mapping"] = MAPPING
    return result


def _stored_names(grid: Grid) -> dict[str, str]:
    """The variables that Zarr gets, and their names there.

    GDAL makes a transform of any two even axes, such as azimuth time and ground range, and then
    ignores the control points. So one such axis is not named after its dimension.
    """
    names = {name: name for name in (*grid.dims, MAPPING)}
    columns = grid.coords.get(grid.dims[1])
    if grid.gcps and columns is not None and spacing(columns.values):
        names[grid.dims[1]] += "_values"
    return names


def _with_exact_axes(grid: Grid) -> Grid:
    """The grid without axes that are uneven or in other units: GDAL makes its transform of them."""
    if not grid.transform or grid.rotated:
        return grid
    steps = grid.transform[4], grid.transform[0]
    exact = {
        dim: grid.coords[dim]
        for (dim, axis), step in zip(_axes(grid, grid.transform).items(), steps, strict=True)
        if dim in grid.coords
        and np.allclose(grid.coords[dim].values, axis.values, rtol=0, atol=1e-4 * abs(step))
    }
    return replace(grid, coords=exact)


def sidecars(group: zarr.Group, grid: Grid) -> Iterator[tuple[str, bytes]]:
    """The key and content of each layer's .aux.xml file, where GDAL looks for control points.

    GDAL makes a transform only from the x and y arrays, so a rotated grid gets its corners too.
    """
    if not (grid.gcps or grid.rotated):
        return
    points = grid.gcps or grid.corners()
    projection = f' Projection="{escape(grid.crs)}"' if grid.crs else ""
    rows = (
        f'<GCP Id="{number}" Pixel="{p.col}" Line="{p.row}" X="{p.x}" Y="{p.y}" Z="{p.z}"/>'
        for number, p in enumerate(points, 1)
    )
    content = f"<PAMDataset><GCPList{projection}>{''.join(rows)}</GCPList></PAMDataset>"
    name = ".zarray.aux.xml" if group.metadata.zarr_format == 2 else "zarr.json.aux.xml"
    for layer in (name for name, array in group.arrays() if array.shape == grid.shape):
        view = f'<DerivedDataset name="AsClassicDataset(1,0) view of /{layer}">'
        text = f"<PAMDataset>{view}{content}</DerivedDataset></PAMDataset>"
        yield f"{layer}/{name}", text.encode()


def _variables(grid: Grid) -> dict[str, xr.Variable]:
    variables = _axes(grid, grid.transform) if grid.transform and not grid.rotated else {}
    for name, coord in grid.coords.items():
        if "crs_wkt" in coord.attrs or "GeoTransform" in coord.attrs:
            continue
        kept = {key: value for key, value in coord.attrs.items() if key not in _STALE}
        known = variables[name].attrs if name in variables else {}
        variables[name] = xr.Variable(
            coord.dims, coord if coord.ndim > 1 else coord.values, known | kept
        )
    if attrs := _mapping_attrs(grid):
        variables[MAPPING] = xr.Variable((), np.array(0, np.int32), attrs)
    return variables


def _axes(grid: Grid, transform: Transform) -> dict[str, xr.Variable]:
    """The centres of the rows and of the columns."""
    axes = {}
    spacings = ("Y", transform[4], transform[5]), ("X", transform[0], transform[2])
    for dim, size, (axis, step, start) in zip(grid.dims, grid.shape, spacings, strict=True):
        known = _crs_facts(grid.crs)["axes"] if grid.crs else ()
        attrs = next((each for each in known if each.get("axis") == axis), {"axis": axis})
        axes[dim] = xr.Variable((dim,), start + (np.arange(size) + 0.5) * step, attrs)
    return axes


def _mapping_attrs(grid: Grid) -> dict[str, Any]:
    """The attributes of the CF grid mapping, with the transform, control points and RPCs.

    rioxarray's `write_crs` would turn the CRS into WKT 1, which cannot hold every CRS.
    """
    attrs = {**_crs_facts(grid.crs)["cf"], "spatial_ref": grid.crs} if grid.crs else {}
    if grid.transform:
        attrs |= xr.Dataset().rio.write_transform(grid.affine, MAPPING)[MAPPING].attrs
    if grid.gcps:
        attrs |= xr.Dataset().rio.write_gcps(grid.rasterio_gcps(), None)[MAPPING].attrs
    if grid.rpcs:
        attrs["rpcs"] = json.dumps(dict(grid.rpcs))
    return attrs


def _geozarr(grid: Grid) -> dict[str, Any]:
    if not grid.transform:
        return {}
    attrs = {
        "spatial:dimensions": list(grid.dims),
        "spatial:shape": list(grid.shape),
        "spatial:transform": list(grid.transform),
        "spatial:registration": "pixel",
        **(_crs_facts(grid.crs)["proj"] if grid.crs else {}),
    }
    used = (name for name in _CONVENTIONS if any(key.startswith(f"{name}:") for key in attrs))
    return {"zarr_conventions": [{"name": n, "uuid": _CONVENTIONS[n]} for n in used], **attrs}


@lru_cache(maxsize=8)
def _crs_facts(wkt: str) -> dict[str, Any]:
    crs = CRS(wkt)
    with warnings.catch_warnings(action="ignore"):  # of terms that CF lacks and the WKT keeps
        facts: dict[str, Any] = {"cf": crs.to_cf(), "axes": crs.cs_to_cf()}
    code = crs.to_json_dict().get("id")
    named = {"proj:code": f"{code['authority']}:{code['code']}"} if code else {}
    return facts | {"proj": named or {"proj:wkt2": crs.to_wkt()}}


def _as_json(attrs: Mapping[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = json.loads(json.dumps(attrs, default=lambda v: np.asarray(v).tolist()))
    return plain
