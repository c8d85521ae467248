"""Zarr stores, read with zarr alone: importing xarray would add a third of a second."""

import base64
import struct
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from posixpath import dirname
from typing import Any
from zipfile import BadZipFile

import numpy as np
import zarr
from zarr.storage import ZipStore

from saredge.errors import InputError
from saredge.geo.grid import Variable
from saredge.inputs.formats.labelled import Container
from saredge.inputs.formats.source import is_zarr
from saredge.inputs.formats.windows import first_cause
from saredge.storage.location import Location


@dataclass(frozen=True)
class _Array:
    """Pickled as its location, so that each process opens it with its own keys."""

    root: Location
    path: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, root: Location, array: Any) -> "_Array":
        made = cls(root, array.path, array.shape, array.dtype)
        vars(made)["_opened"] = array
        return made

    @cached_property
    def _opened(self) -> Any:
        return zarr.open_array(_store(self.root), path=self.path, mode="r")

    def unwritten(self, window: Sequence[slice]) -> Any:
        """The fill value if a local folder holds no chunk of the window, else None."""
        if self.root.remote or self.root.suffix == ".zip":
            return None
        array, folder = self._opened, self.root.path / self.path
        spans = zip(window, array.shards or array.chunks, strict=True)
        cells = product(*(range(at.start // side, -(-at.stop // side)) for at, side in spans))
        written = any((folder / array.metadata.encode_chunk_key(cell)).exists() for cell in cells)
        return None if written else array.fill_value or 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _Array, (self.root, self.path, self.shape, self.dtype)

    def __getitem__(self, window: Any) -> Any:
        return self._opened[window]


def open_store(location: Location) -> Container:
    """A group or array, with the coordinates and control points that lie beside or above it."""
    root = location
    while root.parent != root and is_zarr(root.parent):
        root = root.parent
    inside = str(location).removeprefix(str(root)).strip("/")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Object at .* is not recognized")
            nodes = dict(_nodes(_store(root), inside))
    except (ValueError, KeyError, TypeError, FileNotFoundError, BadZipFile) as error:
        raise InputError(f"cannot open {location} as Zarr: {first_cause(error)}") from None
    arrays = {path: node for path, node in nodes.items() if isinstance(node, zarr.Array)}
    variables = {path: describe(array, _Array.of(root, array)) for path, array in arrays.items()}
    groups = {path: dict(node.attrs) for path, node in nodes.items() if path not in arrays}
    return Container(str(root), variables, groups, root, inside)


def describe(array: Any, values: Any) -> Variable:
    """A Zarr array's dimensions and attributes, as xarray and GDAL store them."""
    attrs = dict(array.attrs)
    dims = attrs.pop("_ARRAY_DIMENSIONS", None) or getattr(array.metadata, "dimension_names", None)
    if isinstance(fill := attrs.get("_FillValue"), str) and array.dtype.kind == "f":
        packed = fill.endswith("=")
        attrs["_FillValue"] = (
            struct.unpack("<d", base64.b64decode(fill))[0] if packed else float(fill)
        )
    # A fill of 0 is Zarr's default and says nothing: such zeros are judged like any others.
    if array.dtype.kind in "iufc" and array.fill_value:
        attrs.setdefault("_FillValue", array.fill_value)
    return Variable(tuple(dims) if dims and all(dims) else (), values, attrs, array.chunks).named()


def _store(root: Location) -> Any:
    return ZipStore(root.path, mode="r") if root.suffix == ".zip" else root.zarr_store(True)


def _nodes(store: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Consolidated metadata goes stale, so each node's own is read."""
    node = zarr.open(store, path=path, mode="r", use_consolidated=False)
    yield path, node
    if isinstance(node, zarr.Group):
        yield from ((member.path, member) for _, member in node.members(max_depth=None))
    while path:
        group = zarr.open_group(
            store, path=(path := dirname(path)), mode="r", use_consolidated=False
        )
        yield path, group
        for name, member in group.members():
            yield member.path, member
            if name == "conditions" and isinstance(member, zarr.Group):
                yield from ((each.path, each) for _, each in member.members(max_depth=1))
