"""Zarr arrays, and other arrays without labels, as xarray variables that are read on demand.

`xr.open_groups` refuses a whole store for one array without dimension names. Its variables also
carry the store's S3 keys to the workers, and cannot tell which chunks were never written.
"""

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from posixpath import dirname
from typing import Any
from zipfile import BadZipFile

import dask.array as da
import numpy as np
import xarray as xr
import zarr
from xarray.backends import BackendArray
from xarray.backends.zarr import FillValueCoder
from xarray.core import indexing  # as xarray's guide to writing a backend says
from zarr.storage import ZipStore

from saredge.errors import InputError
from saredge.geo.cf import likely_axes
from saredge.inputs.formats.windows import first_cause
from saredge.storage.location import Location


class StoredArray(BackendArray):
    """An array that xarray reads by windows. With a `root`, it is pickled as its location."""

    def __init__(self, array: Any, root: Location | None = None) -> None:
        self.shape, self.dtype, self.root = array.shape, array.dtype, root
        self.path = array.path if root else ""
        vars(self)["array"] = array

    @cached_property
    def array(self) -> Any:
        """The Zarr array, which each process opens with its own keys."""
        return self.root and zarr.open_array(_store(self.root), path=self.path, mode="r")

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "array" or not self.root}

    def __getitem__(self, key: Any) -> Any:
        basic = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(
            key, self.shape, basic, lambda window: np.asarray(self.array[window])
        )

    def unwritten(self, window: Sequence[slice]) -> Any:
        """The fill value if a local folder holds no chunk of the window, else None."""
        if not self.root or self.root.remote or self.root.suffix == ".zip":
            return None
        array, folder = self.array, self.root.path / self.path
        spans = zip(window, array.shards or array.chunks, strict=True)
        cells = product(*(range(at.start // side, -(-at.stop // side)) for at, side in spans))
        written = any((folder / array.metadata.encode_chunk_key(cell)).exists() for cell in cells)
        return None if written else array.fill_value or 0


def is_zarr(location: Location) -> bool:
    """Whether a location is a Zarr group or array."""
    return any((location / marker).entry() for marker in ("zarr.json", ".zgroup", ".zarray"))


def store_root(location: Location) -> tuple[Location, str]:
    """The root of the store that holds a group or array, and the path from there."""
    root = location
    while root.parent != root and is_zarr(root.parent):
        root = root.parent
    return root, str(location).removeprefix(str(root)).strip("/")


def read_store(root: Location, inside: str) -> tuple[dict[str, xr.Variable], dict[str, Any]]:
    """The variables and the groups' attributes in, beside and above a path of a store."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Object at .* is not recognized")
            nodes = {node.path: node for node in _nodes(_store(root), inside)}
        arrays = {p: bare_variable(n, root) for p, n in nodes.items() if isinstance(n, zarr.Array)}
    except (ValueError, KeyError, TypeError, FileNotFoundError, BadZipFile) as error:
        location = root / inside if inside else root
        raise InputError(f"cannot open {location} as Zarr: {first_cause(error)}") from None
    return arrays, {path: dict(node.attrs) for path, node in nodes.items() if path not in arrays}


def bare_variable(array: Any, root: Location | None = None) -> xr.Variable:
    """Any array as a variable. Dimensions that it does not name are named by their lengths."""
    dims, attrs = _labels(array) if isinstance(array, zarr.Array) else ((), {})
    if len(dims) != (count := len(array.shape)) or not all(dims):
        names = dict(zip(likely_axes(array.shape), "yx", strict=True)) if count > 1 else {}
        dims = [names.get(axis, f"band_{axis}") for axis in range(count)]
    if isinstance(array, np.ndarray | da.Array):
        return xr.Variable(dims, array, attrs)
    stored = StoredArray(array, root)
    chunks = dict(zip(dims, array.chunks, strict=True)) if isinstance(array, zarr.Array) else {}
    encoding = {"array": stored, "preferred_chunks": chunks}
    return xr.Variable(dims, indexing.LazilyIndexedArray(stored), attrs, encoding)


def _labels(array: Any) -> tuple[Sequence[str], dict[str, Any]]:
    """A Zarr array's dimension names and attributes, as xarray and GDAL store them."""
    attrs = dict(array.attrs)
    dims = attrs.pop("_ARRAY_DIMENSIONS", None) or getattr(array.metadata, "dimension_names", None)
    if isinstance(fill := attrs.get("_FillValue"), str) and array.dtype.kind == "f":
        packed = fill.endswith("=")
        attrs["_FillValue"] = FillValueCoder.decode(fill, array.dtype) if packed else float(fill)
    # A fill of 0 is Zarr's default and says nothing: such zeros are judged like any others.
    if array.dtype.kind in "iufc" and array.fill_value:
        attrs.setdefault("_FillValue", array.fill_value)
    return dims or (), attrs


def _store(root: Location) -> Any:
    return ZipStore(root.path, mode="r") if root.suffix == ".zip" else root.zarr_store(True)


def _nodes(store: Any, path: str) -> Iterator[Any]:
    """The groups and arrays below a path, and those beside it and above it, with EOPF's points.

    Consolidated metadata goes stale, so each node's own is read.
    """
    yield (node := zarr.open(store, path=path, mode="r", use_consolidated=False))
    if isinstance(node, zarr.Group):
        yield from dict(node.members(max_depth=None)).values()
    while path:
        path = dirname(path)
        yield (group := zarr.open_group(store, path=path, mode="r", use_consolidated=False))
        yield from (members := dict(group.members())).values()
        if isinstance(conditions := members.get("conditions"), zarr.Group):
            yield from dict(conditions.members(max_depth=1)).values()
