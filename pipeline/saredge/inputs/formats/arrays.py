"""NumPy, Dask and xarray objects, and the NetCDF files that xarray opens."""

import os
import sys
from collections.abc import Collection, Hashable, Mapping
from posixpath import join
from typing import Any

import numpy as np

from saredge.errors import InputError
from saredge.geo.grid import Variable
from saredge.inputs.formats.labelled import Container, is_lazy
from saredge.inputs.formats.windows import first_cause
from saredge.storage.location import Location

_AS_STORED: dict[str, Any] = dict.fromkeys(
    ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords"), False
)
"""open_groups ignores decode_cf=False."""


def open_object(data: Any) -> Container:
    """An array, or an xarray DataArray, Dataset or DataTree."""
    xr = sys.modules.get("xarray")
    if xr and isinstance(data, xr.DataTree):
        return _container("the tree", {node.path: node.dataset for node in data.subtree})
    if xr and isinstance(data, xr.Dataset):
        return _container("the dataset", {"": data})
    if xr and isinstance(data, xr.DataArray):
        _check(data)
        name = "" if data.name is None or data.name in data.coords else str(data.name)
        return _container("the image", {"": data.to_dataset(name=name.replace("/", "_"))})
    _check(data)
    return Container("the image", {"": _plain(data)}, {})


def open_netcdf(location: Location) -> Container:
    import xarray as xr

    try:
        groups = xr.open_groups(
            location.path, engine="netcdf4", auto_complex=True, cache=False, **_AS_STORED
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot open {location} as NetCDF: {first_cause(error)}") from None
    container = _container(str(location), groups, location)
    for group in groups.values():
        group.close()
    # The library reads the missing end of a classic file as zeros.
    with location.path.open("rb") as file:
        classic, length = file.read(3) == b"CDF", file.seek(0, os.SEEK_END)
    if classic and length < groups["/"].nbytes:
        raise InputError(f"{location} is truncated: {length} of {groups['/'].nbytes} bytes")
    return container


def _check(data: Any) -> None:
    if not (hasattr(data, "shape") and isinstance(getattr(data, "dtype", None), np.dtype)):
        raise InputError(
            f"an image is a path or a NumPy, Dask or xarray object, not {type(data).__name__}"
        )
    if len(data.shape) < 2 or data.dtype.kind not in "biufc":
        raise InputError(
            f"an image holds numbers in rows and columns, not {data.dtype} of shape {data.shape}"
        )
    if np.isnan(data.shape).any():
        raise InputError("the image's shape is unknown: call its compute_chunk_sizes() first")


def _plain(data: Any) -> Variable:
    if (zarr := sys.modules.get("zarr")) and isinstance(data, zarr.Array):
        from saredge.inputs.formats.stores import describe

        return describe(data, data)
    return Variable((), _unmasked(data), {}, getattr(data, "chunksize", None)).named()


def _unmasked(data: Any) -> Any:
    """Masked pixels as NaN."""
    if not isinstance(getattr(data, "_meta", data), np.ma.MaskedArray):
        return np.asarray(data) if isinstance(data, np.ndarray) else data
    floats = data.astype(np.result_type(data.dtype, np.float32))
    if is_lazy(data):
        return sys.modules["dask.array"].ma.filled(floats, np.nan)
    return floats.filled(np.nan)


def _container(name: str, groups: Mapping[str, Any], location: Location | None = None) -> Container:
    variables = {
        join(path.strip("/"), str(key)): _variable(variable, () if location else dataset.coords)
        for path, dataset in groups.items()
        for key, variable in dataset.variables.items()
    }
    attrs = {path.strip("/"): dataset.attrs for path, dataset in groups.items()}
    return Container(name, variables, attrs, location)


def _variable(variable: Any, coords: Collection[Hashable]) -> Variable:
    """Values that xarray has yet to load stay in their file."""
    dims, attrs, encoding = tuple(map(str, variable.dims)), dict(variable.attrs), variable.encoding
    if "grid_mapping" in encoding:
        attrs["grid_mapping"] = encoding["grid_mapping"]
    if coords and variable.ndim > 1:
        attrs["coordinates"] = " ".join(map(str, coords))
    if variable.chunks:
        return Variable(dims, _unmasked(variable.data), attrs, variable.data.chunksize)
    if variable.ndim < 2 or variable._in_memory:
        return Variable(dims, variable.values, attrs)
    preferred = encoding.get("preferred_chunks", {})
    chunks = tuple(preferred.get(dim) for dim in variable.dims)
    regular = all(isinstance(size, int) for size in chunks)
    return Variable(dims, variable, attrs, chunks if regular else None)
