"""Cuts an xarray variable of any dimensions into planes, and reads windows of them."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from posixpath import basename
from typing import Any

import numpy as np
import xarray as xr

from saredge.core.geometry import Box, Shape
from saredge.core.limits import refuse_oversize
from saredge.core.scene import Pixels, Raw
from saredge.geo.cf import Variables, dates
from saredge.inputs.formats.source import Plane
from saredge.inputs.formats.windows import planes_of


@dataclass(frozen=True, eq=False)
class ArrayReader:
    """The planes of a variable, in the order of its other axes."""

    name: str
    variable: xr.Variable
    axes: tuple[int, int]
    """The axes of the rows and of the columns."""
    on_disk: bool
    """Whether the values are still in a file, and not in a NumPy or Dask array."""

    @property
    def bands(self) -> dict[int, int]:
        """The lengths of the other axes."""
        return {n: size for n, size in enumerate(self.variable.shape) if n not in self.axes}

    @property
    def shape(self) -> Shape:
        return self.variable.shape[self.axes[0]], self.variable.shape[self.axes[1]]

    @property
    def dtype(self) -> np.dtype[Any]:
        stored: np.dtype[Any] = self.variable.dtype.newbyteorder("=")
        return np.dtype(f"u{stored.itemsize}") if self._unsigned else stored

    @property
    def chunks(self) -> Shape:
        rows, columns = (self._chunk(axis) or 512 for axis in self.axes)
        return min(rows, self.shape[0]), min(columns, self.shape[1])

    def pixels(self) -> Sequence[Pixels]:
        """Each plane: a view of the array, or else a reader of its windows."""
        if self.on_disk:
            return planes_of(self, math.prod(self.bands.values()))
        values = self.variable.data if self.variable.chunks else self.variable.values
        order = (*self.bands, *self.axes)
        values = values if order == tuple(sorted(order)) else values.transpose(order)
        return [values[at] for at in np.ndindex(*self.bands.values())] if self.bands else [values]

    def siblings(self, plane: int) -> Sequence[int]:
        planes = [0]
        for index, (axis, size) in zip(self.place(plane), self.bands.items(), strict=True):
            first = index - index % (depth := self._chunk(axis) or 1)
            span = range(first, min(first + depth, size))
            planes = [outer * size + inner for outer in planes for inner in span]
        return planes

    def read(self, planes: Sequence[int], box: Box) -> Raw:
        """Read a window of one plane, or of the siblings of one."""
        values = self.variable[self._window(planes, box)].values
        stack: Raw = values.transpose(*self.bands, *self.axes).reshape(len(planes), *box.shape)
        stack = stack.astype(self.dtype, copy=False)
        for fill in self.invalid:
            low, high = self._valid_range
            stack = np.where((stack < low) | (stack > high), int(fill), stack)
        return stack

    def unwritten(self, plane: int, box: Box) -> Raw | None:
        stored = self.variable.encoding.get("array")
        fill = stored.unwritten(self._window([plane], box)) if stored else None
        return None if fill is None else np.full((1, 1), fill).astype(self.dtype)

    @property
    def invalid(self) -> tuple[float, ...]:
        """The fill that stands for all values outside CF's valid range, if there is one.

        Only stored integers count: xarray leaves the range as it was when it computes new values.
        """
        if self.dtype.kind not in "iu" or self.dtype.itemsize > 2 or not self.on_disk:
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
        return list(map(int, stated.astype(self.dtype) if self._unsigned else stated))

    @property
    def _unsigned(self) -> bool:
        """Whether an attribute says that unsigned integers are meant: classic NetCDF has none."""
        return self.variable.dtype.kind == "i" and self.variable.attrs.get("_Unsigned") == "true"

    def _chunk(self, axis: int) -> int | None:
        """The chunks' length along an axis, if Dask or the file states one."""
        if chunks := self.variable.chunks:
            return max(chunks[axis])
        size = self.variable.encoding.get("preferred_chunks", {}).get(self.variable.dims[axis])
        return size if self.on_disk and isinstance(size, int) else None

    def _window(self, planes: Sequence[int], box: Box) -> tuple[slice, ...]:
        ends = zip(self.bands, self.place(planes[0]), self.place(planes[-1]), strict=True)
        spans = {axis: slice(first, last + 1) for axis, first, last in ends}
        spans.update(zip(self.axes, box.slices, strict=True))
        return tuple(spans[axis] for axis in sorted(spans))

    def place(self, plane: int) -> list[int]:
        """A plane's index along each of the other axes."""
        return list(map(int, np.unravel_index(plane, tuple(self.bands.values()))))


def array_planes(reader: ArrayReader, path: str, coords: Variables) -> tuple[Plane, ...]:
    """The planes of the variable at `path`, each named after its coordinates."""
    attrs, count = reader.variable.attrs, math.prod(reader.bands.values())
    refuse_oversize(reader.name, reader.shape, count)
    sizes = {str(reader.variable.dims[axis]): size for axis, size in reader.bands.items()}
    places = list(product(*(_coordinate(coords.get(dim), size) for dim, size in sizes.items())))
    names = [" ".join(map(_text, place)) or path or "1" for place in places]
    if np.shape(described := attrs.get("long_name", "")) == (count,):
        names = [str(name) for name in np.asarray(described)]
    each = partial(_for_each, attrs, count)
    scales, offsets = each(1.0, "scale_factor", "scales"), each(0.0, "add_offset", "offsets")
    units, fills = each("", "units", "unit"), _fills(attrs) + reader.invalid
    return tuple(
        Plane(
            names[n],
            pixels,
            reader.chunks,
            fills,
            float(scales[n]),
            float(offsets[n]),
            labels=(str(units[n]), names[n], basename(path)),
            coords=dict(zip(sizes, places[n], strict=True)),
        )
        for n, pixels in enumerate(reader.pixels())
    )


def _coordinate(coord: xr.Variable | None, size: int) -> list[Any]:
    """The values along a dimension: dates, texts or numbers, which count from 1 if it has none."""
    if coord is None or coord.shape != (size,):
        return list(range(1, size + 1))
    values = coord.load().values  # once for all the variables that share it
    with suppress(ValueError):  # such as months since a date
        values = dates(coord)
    if values.dtype.kind == "M":
        return list(values)
    return [value.decode() if isinstance(value, bytes) else value for value in values.tolist()]


def _text(value: Any) -> str:
    is_date = isinstance(value, np.datetime64)
    return str(np.datetime_as_string(value.astype("M8[s]"), "auto") if is_date else value)


def _for_each(attrs: Mapping[str, Any], count: int, default: Any, *keys: str) -> list[Any]:
    """An attribute for each plane: rioxarray lists them where a file's bands differ."""
    stated = (np.ravel(attrs[key]).tolist() for key in keys if key in attrs)
    values = next((values for values in stated if len(values) in (1, count)), [default])
    return values * (count // len(values))


def _fills(attrs: Mapping[str, Any]) -> tuple[float, ...]:
    stated = (np.ravel(attrs.get(key, ())) for key in ("_FillValue", "missing_value", "nodata"))
    numbers = (values.real.tolist() for values in stated if values.dtype.kind in "iufc")
    return tuple(dict.fromkeys(float(fill) for values in numbers for fill in values))
