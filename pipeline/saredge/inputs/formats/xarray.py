"""Opens arrays, xarray objects, NetCDF files and Zarr stores as groups of xarray variables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from posixpath import dirname, join
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from saredge.errors import InputError
from saredge.geo.cf import Variables, image_axes
from saredge.geo.read import read_grid
from saredge.inputs.formats.array_reader import ArrayReader, array_planes
from saredge.inputs.formats.source import Source, VariableChooser
from saredge.inputs.formats.windows import first_cause
from saredge.inputs.formats.zarr import bare_variable, read_store, store_root
from saredge.storage.location import Location

_AS_STORED: dict[str, Any] = dict.fromkeys(
    ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords"), False
)
"""Keywords that keep xarray from decoding: open_groups ignores decode_cf=False."""


@dataclass(frozen=True)
class Groups:
    """The variables of a file or object, and its groups' attributes, by path from the root."""

    name: str
    variables: Variables
    attrs: Mapping[str, Mapping[str, Any]]
    location: Location | None = None
    inside: str = ""
    """The group or array that the user named."""

    def sources(self, choose: VariableChooser) -> list[Source]:
        """The chosen images, each with its planes and its grid."""
        chosen = choose(self.name, {path: self._plane_size(path) for path in self._images()})
        try:
            return [self._source(path) for path in chosen]
        except InputError:
            raise
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"cannot read the coordinates or attributes of {self.name}: {first_cause(error)}"
            ) from None

    def _images(self) -> list[str]:
        """The paths of the numeric arrays that have rows and columns and are no coordinates."""
        coords = {
            join(dirname(path), name)
            for path, variable in self.variables.items()
            for name in _coordinate_names(variable) + str(variable.attrs.get("bounds", "")).split()
        }
        return sorted(
            path
            for path, variable in self.variables.items()
            if variable.ndim > 1 and variable.dtype.kind in "biufc"
            if path not in coords and (not self.inside or f"{path}/".startswith(f"{self.inside}/"))
        )

    def _visible(self, group: str) -> Variables:
        """The variables by their paths from a group, or else from the closest group above it."""
        if not group:
            return self.variables
        start = f"{group}/"
        own = {p.removeprefix(start): v for p, v in self.variables.items() if p.startswith(start)}
        return {**self._visible(dirname(group)), **own}

    def _plane_size(self, path: str) -> int:
        image = self.variables[path]
        return math.prod(image.shape[n] for n in image_axes(image, self._visible(dirname(path))))

    def _source(self, path: str) -> Source:
        image, name = self.variables[path], f"{self.name}:{path}" if path else self.name
        if not image.size:
            raise InputError(f"{name} has no pixels: its shape is {image.shape}")
        coords, attrs = self._visible(dirname(path)), self.attrs.get(dirname(path), {})
        on_disk = self.location is not None or not _is_loaded(image)
        reader = ArrayReader(name, image, image_axes(image, coords), on_disk)
        planes, grid = array_planes(reader, path, coords), read_grid(image, coords, attrs)
        if self.location:
            file = self.location / path if path and self.location.is_folder() else self.location
            return Source(name, planes, grid, (file,), attrs)
        # An xarray result keeps such coordinates as a date, or every pixel's latitude.
        named = {key: coords[key] for key in _coordinate_names(image) if key in coords}
        kept = {key: coord for key, coord in named.items() if {*coord.dims} <= {*grid.dims}}
        return Source(name, planes, replace(grid, coords={**kept, **grid.coords}), (), attrs)


def open_object(data: Any) -> Groups:
    """Open an array, or an xarray DataArray, Dataset or DataTree."""
    if isinstance(data, xr.DataTree):
        return _groups("the tree", {node.path: node.dataset for node in data.subtree})
    if isinstance(data, xr.Dataset):
        return _groups("the dataset", {"": data})
    _check(data)
    if isinstance(data, xr.DataArray):
        name = "" if data.name is None or data.name in data.coords else str(data.name)
        return _groups("the image", {"": data.to_dataset(name=name.replace("/", "_"))})
    return Groups("the image", {"": bare_variable(_unmasked(data))}, {})


def open_store(location: Location) -> Groups:
    """Open a Zarr group or array, with the coordinates and control points beside or above it."""
    root, inside = store_root(location)
    return Groups(str(root), *read_store(root, inside), root, inside)


def open_netcdf(location: Location) -> Groups:
    """Open all the groups of a NetCDF file. One that is cut short is refused."""
    try:
        datasets = xr.open_groups(
            location.path, engine="netcdf4", auto_complex=True, cache=False, **_AS_STORED
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot open {location} as NetCDF: {first_cause(error)}") from None
    for dataset in datasets.values():
        dataset.close()
    # The library reads the missing end of a classic file as zeros.
    with location.path.open("rb") as file:
        classic, length = file.read(3) == b"CDF", location.path.stat().st_size
    if classic and length < datasets["/"].nbytes:
        raise InputError(f"{location} is truncated: {length} of {datasets['/'].nbytes} bytes")
    return _groups(str(location), datasets, location)


def _groups(name: str, datasets: Mapping[str, Any], location: Location | None = None) -> Groups:
    """Gather datasets. What xarray took out of their CF attributes is put back."""
    variables = {}
    for path, dataset in datasets.items():
        for key, given in dataset.variables.items():
            variable = given.copy(deep=False, data=_unmasked(given.data) if given.chunks else None)
            if "grid_mapping" in given.encoding:
                variable.attrs["grid_mapping"] = given.encoding["grid_mapping"]
            if dataset.coords and given.ndim > 1 and not location:
                variable.attrs["coordinates"] = " ".join(map(str, dataset.coords))
            variables[join(path.strip("/"), str(key))] = variable
    attrs = {path.strip("/"): dataset.attrs for path, dataset in datasets.items()}
    return Groups(name, variables, attrs, location)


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


def _unmasked(data: Any) -> Any:
    """The array with NaN for masked pixels."""
    lazy = isinstance(data, da.Array)
    if not isinstance(da.utils.meta_from_array(data) if lazy else data, np.ma.MaskedArray):
        return np.asarray(data) if isinstance(data, np.ndarray) else data
    floats = data.astype(np.result_type(data.dtype, np.float32))
    return (da.ma if lazy else np.ma).filled(floats, np.nan)


def _is_loaded(image: xr.Variable) -> bool:
    """Whether a variable holds a NumPy or Dask array, and not values that are still in a file.

    xarray does not say. Only in memory are two readings of one pixel views of the same bytes.
    """
    if image.chunks or "array" in image.encoding:
        return bool(image.chunks)
    corner = (slice(1),) * image.ndim
    try:
        return np.shares_memory(image[corner].values, image[corner].values)
    except Exception:  # a damaged file is named, with the place, when its windows are read
        return False


def _coordinate_names(variable: xr.Variable) -> list[str]:
    return str(variable.attrs.get("coordinates", "")).split()
