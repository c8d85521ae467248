"""The image among the labelled arrays of a Zarr store, a NetCDF file or an xarray object."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from posixpath import basename, dirname, join
from typing import Any

import numpy as np

from saredge.core.geometry import Box, Shape
from saredge.core.limits import refuse_oversize
from saredge.core.scene import Pixels, Raw
from saredge.errors import InputError
from saredge.geo.grid import Grid, Variable
from saredge.geo.read import Variables, image_axes, nearest, oriented, read_grid
from saredge.inputs.formats.source import Plane, Source, VariableChooser
from saredge.inputs.formats.windows import first_cause, planes_of
from saredge.storage.location import Location


@dataclass(frozen=True)
class Container:
    """Variables, and the attributes of their groups, by path from the root."""

    name: str
    variables: Variables
    groups: Mapping[str, Mapping[str, Any]]
    location: Location | None = None
    inside: str = ""
    """The group or array that the user named."""

    def sources(self, choose: VariableChooser) -> list[Source]:
        images = {path: oriented(path, self.variables) for path in self._candidates()}
        chosen = choose(self.name, {path: _plane_size(image) for path, image in images.items()})
        container = replace(self, variables={**self.variables, **images})
        try:
            return [container._source(path) for path in chosen]
        except InputError:
            raise
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"cannot read the coordinates or attributes of {self.name}: {first_cause(error)}"
            ) from None

    def _candidates(self) -> list[str]:
        coords = {
            join(dirname(path), name)
            for path, variable in self.variables.items()
            for key in ("coordinates", "bounds")
            for name in str(variable.attrs.get(key, "")).split()
        }
        return sorted(
            path
            for path, variable in self.variables.items()
            if len(variable.dims) > 1 and variable.values.dtype.kind in "biufc"
            if path not in coords and (not self.inside or f"{path}/".startswith(f"{self.inside}/"))
        )

    def _source(self, path: str) -> Source:
        variable, name = self.variables[path], self.name if not path else f"{self.name}:{path}"
        if 0 in variable.values.shape:
            raise InputError(f"{name} has no pixels: its shape is {variable.values.shape}")
        shape = ArrayReader(name, variable).shape
        refuse_oversize(name, shape, math.prod(variable.values.shape) // math.prod(shape))
        group_attrs = self.groups.get(dirname(path), {})
        grid = read_grid(path, self.variables, group_attrs)
        if self.location is None:
            grid = replace(grid, coords={**self._other_coords(path, grid), **grid.coords})
        return Source(name, tuple(self._planes(name, path)), grid, self._files(path), group_attrs)

    def _planes(self, name: str, path: str) -> Iterator[Plane]:
        reader, names = ArrayReader(name, self.variables[path]), self._names(path)
        each = partial(_for_each, reader.variable.attrs, len(names))
        scales, offsets = each(1.0, "scale_factor", "scales"), each(0.0, "add_offset", "offsets")
        units, fills = each("", "units", "unit"), _fills(reader.variable.attrs) + reader.invalid
        for n, (label, pixels) in enumerate(zip(names, _pixels(reader), strict=True)):
            packing, labels = (float(scales[n]), float(offsets[n])), (str(units[n]), label)
            yield Plane(label, pixels, reader.chunks, fills, *packing, (*labels, basename(path)))

    def _other_coords(self, path: str, grid: Grid) -> dict[str, Variable]:
        """Such as a date or every pixel's latitude, which an xarray result should keep."""
        names = str(self.variables[path].attrs.get("coordinates", "")).split()
        found = ((name, nearest(self.variables, dirname(path), name)) for name in names)
        return {name: coord for name, coord in found if coord and {*coord.dims} <= {*grid.dims}}

    def _files(self, path: str) -> tuple[Location, ...]:
        if self.location is None:
            return ()
        return (self.location / path if path and self.location.is_folder() else self.location,)

    def _names(self, path: str) -> list[str]:
        """Of the planes: their coordinates, such as a date and a polarisation."""
        variable = self.variables[path]
        axes = _band_axes(variable)
        count = math.prod(variable.values.shape[axis] for axis in axes)
        if np.shape(described := variable.attrs.get("long_name", "")) == (count,):
            return [str(name) for name in np.asarray(described)]
        labels = [self._labels(path, axis) for axis in axes]
        return [" ".join(parts) or path or "1" for parts in product(*labels)]

    def _labels(self, path: str, axis: int) -> list[str]:
        variable = self.variables[path]
        size = variable.values.shape[axis]
        coord = nearest(self.variables, dirname(path), variable.dims[axis])
        if coord is None or coord.values.shape != (size,):
            return [str(number + 1) for number in range(size)]
        values = np.asarray(coord.values[...])
        if " since " in str(coord.attrs.get("units")):
            import xarray as xr

            stored = xr.Dataset({"dates": ("dates", values, dict(coord.attrs))})
            with suppress(ValueError):  # such as months since a date
                values = xr.decode_cf(stored)["dates"].values
        if values.dtype.kind == "M":
            values = np.datetime_as_string(values.astype("M8[s]"), "auto")
        return [v.decode() if isinstance(v, bytes) else str(v) for v in values.tolist()]


@dataclass(frozen=True)
class ArrayReader:
    """The planes of a stored array of any dimensions, in the order of its other axes."""

    name: str
    variable: Variable

    @property
    def shape(self) -> Shape:
        row, column = image_axes(self.variable)
        return self.variable.values.shape[row], self.variable.values.shape[column]

    @property
    def dtype(self) -> np.dtype[Any]:
        stored: np.dtype[Any] = self.variable.values.dtype.newbyteorder("=")
        return np.dtype(f"u{stored.itemsize}") if _unsigned(self.variable) else stored

    @property
    def chunks(self) -> Shape:
        stated = self.variable.chunks
        rows, columns = (stated[axis] if stated else 512 for axis in image_axes(self.variable))
        return min(rows, self.shape[0]), min(columns, self.shape[1])

    def siblings(self, plane: int) -> Sequence[int]:
        if not (chunks := self.variable.chunks):
            return [plane]
        depths = [chunks[axis] for axis in _band_axes(self.variable)]
        planes = [0]
        for index, depth, size in zip(self._place(plane), depths, self._sizes, strict=True):
            first = int(index - index % depth)
            span = range(first, min(first + depth, size))
            planes = [outer * size + inner for outer in planes for inner in span]
        return planes

    def read(self, planes: Sequence[int], box: Box) -> Raw:
        """The planes are one, or the siblings of one."""
        values = np.asarray(self.variable.values[self._window(planes, box)])
        stack: Raw = values.transpose(self._order).reshape(len(planes), *box.shape)
        stack = stack.astype(self.dtype, copy=False)
        for fill in self.invalid:
            low, high = self._valid_range
            stack = np.where((stack < low) | (stack > high), int(fill), stack)
        return stack

    @property
    def invalid(self) -> tuple[float, ...]:
        """The fill that stands for all values outside CF's valid range, if there is one.

        Only stored integers count: xarray leaves the range as it was when it computes new values.
        """
        if self.dtype.kind not in "iu" or self.dtype.itemsize > 2 or _is_array(self.variable):
            return ()
        (low, high), ends = self._valid_range, np.iinfo(self.dtype)
        return (float(ends.min),) if low > ends.min else (float(ends.max),) * (high < ends.max)

    @property
    def _valid_range(self) -> list[int]:
        attrs, ends = self.variable.attrs, np.iinfo(self.dtype)
        given = attrs.get("valid_min", ends.min), attrs.get("valid_max", ends.max)
        stated = np.asarray(attrs.get("valid_range", given))
        if stated.shape != (2,) or stated.dtype.kind not in "iu":
            return [ends.min, ends.max]
        return list(map(int, stated.astype(self.dtype) if _unsigned(self.variable) else stated))

    def unwritten(self, plane: int, box: Box) -> Raw | None:
        ask = getattr(self.variable.values, "unwritten", None)
        fill = ask(self._window([plane], box)) if ask else None
        return None if fill is None else np.full((1, 1), fill).astype(self.dtype)

    @property
    def _order(self) -> tuple[int, ...]:
        return _band_axes(self.variable) + image_axes(self.variable)

    def _window(self, planes: Sequence[int], box: Box) -> tuple[slice, ...]:
        first, last = self._place(planes[0]), self._place(planes[-1])
        spans = [slice(int(a), int(b) + 1) for a, b in zip(first, last, strict=True)]
        return tuple([*spans, *box.slices][place] for place in np.argsort(self._order))

    @property
    def _sizes(self) -> list[int]:
        return [self.variable.values.shape[axis] for axis in _band_axes(self.variable)]

    def _place(self, plane: int) -> tuple[Any, ...]:
        return np.unravel_index(plane, self._sizes)


def is_lazy(array: Any) -> bool:
    """Whether it is a Dask array, told without importing Dask."""
    return hasattr(array, "__dask_keys__") and array.__dask_graph__() is not None


def _is_array(variable: Variable) -> bool:
    return isinstance(variable.values, np.ndarray) or is_lazy(variable.values)


def _pixels(reader: ArrayReader) -> Sequence[Pixels]:
    variable = reader.variable
    axes, values = _band_axes(variable), variable.values
    sizes = [values.shape[axis] for axis in axes]
    if not _is_array(variable):
        return planes_of(reader, math.prod(sizes))
    if (order := axes + image_axes(variable)) != tuple(range(len(order))):
        values = values.transpose(order)
    return [values[place] for place in np.ndindex(*sizes)] if axes else [values]


def _band_axes(variable: Variable) -> tuple[int, ...]:
    spatial = image_axes(variable)
    return tuple(axis for axis in range(len(variable.dims)) if axis not in spatial)


def _plane_size(variable: Variable) -> int:
    return math.prod(variable.values.shape[axis] for axis in image_axes(variable))


def _unsigned(variable: Variable) -> bool:
    """Classic NetCDF has no unsigned types, and says in an attribute that one is meant."""
    return variable.values.dtype.kind == "i" and variable.attrs.get("_Unsigned") == "true"


def _for_each(attrs: Mapping[str, Any], count: int, default: Any, *keys: str) -> list[Any]:
    """An attribute for each plane: rioxarray lists them where a file's bands differ."""
    stated = (np.ravel(attrs[key]).tolist() for key in keys if key in attrs)
    values = next((values for values in stated if len(values) in (1, count)), [default])
    return values * (count // len(values))


def _fills(attrs: Mapping[str, Any]) -> tuple[float, ...]:
    stated = (np.ravel(attrs.get(key, ())) for key in ("_FillValue", "missing_value", "nodata"))
    numbers = (values.real.tolist() for values in stated if values.dtype.kind in "iufc")
    return tuple(dict.fromkeys(float(fill) for values in numbers for fill in values))
