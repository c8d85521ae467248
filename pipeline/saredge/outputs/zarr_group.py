"""The Zarr group of an output: its metadata, and the keys of its chunks."""

import json
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import zarr
from zarr.codecs import ZstdCodec

from saredge.core.geometry import Shape, Tiling
from saredge.core.layers import LAYERS
from saredge.core.scene import Raw
from saredge.geo.grid import Grid
from saredge.geo.write import layer_attrs, root_attrs, sidecars, write_grid
from saredge.outputs.provenance import Record, step_values
from saredge.outputs.records import CODEC
from saredge.storage.location import Location

ROOT_FILES = (".zattrs", "zarr.json", ".zmetadata", ".zgroup")
"""The group's own metadata. One of the first two holds the record."""
OWN_ATTRIBUTES = ("saredge", "Conventions", "zarr_conventions", "proj:", "spatial:")
"""How the names of the group's attributes begin."""


def read_record(group: Location) -> Record | None:
    """The record of a group that saredge wrote."""
    for name in ROOT_FILES[:2]:
        with suppress(FileNotFoundError, NotADirectoryError, ValueError, AttributeError):
            document = json.loads((group / name).read_bytes())
            record = (document if name == ".zattrs" else document.get("attributes")).get("saredge")
            if isinstance(record, dict) and "arrays" in record:
                return record
    return None


def create(group: Location, grid: Grid, record: Record) -> dict[str, bytes]:
    """Write an unfinished group whose layers read as nodata, the record first. Give its files."""
    contents = files(grid, record, complete=False)
    for key in sorted(contents, key=lambda key: key not in ROOT_FILES[:2]):
        (group / key).write_bytes(contents[key])
    return contents


def files(grid: Grid, record: Record, complete: bool) -> dict[str, bytes]:
    """All the files of a group but its layers' chunks."""
    store: dict[str, Any] = {}
    root = zarr.create_group(store, zarr_format=record["zarr_format"])
    stack = {record["settings"]["each"]: len(record["steps"])} if "steps" in record else {}
    for name in record["settings"]["layers"]:
        _create_layer(root, name, grid, Tiling(grid.shape, record["tile"]), stack)
    write_grid(root, grid)
    for dim in stack:
        _create_steps(root, dim, step_values(record))
    arrays = sorted({key.partition("/")[0] for key in store if "/" in key})
    root.update_attributes(
        root_attrs(grid) | {"saredge": record | {"arrays": arrays, "complete": complete}}
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        zarr.consolidate_metadata(store)
    return {key: buffer.to_bytes() for key, buffer in store.items()} | dict(sidecars(root, grid))


def amend(group: Location, changes: Record) -> None:
    """Change the record, in the consolidated metadata too."""
    for name, path in (
        (".zmetadata", ("metadata", ".zattrs")),
        (".zattrs", ()),
        ("zarr.json", ("attributes",)),
    ):
        with suppress(FileNotFoundError):
            attributes = document = json.loads((group / name).read_bytes())
            for key in path:
                attributes = attributes[key]
            attributes["saredge"] |= changes
            (group / name).write_bytes(json.dumps(document, indent=2).encode())


def open_layers(group: Location, names: list[str]) -> dict[str, Any]:
    root = zarr.open_group(group.zarr_store(read_only=True), mode="r")
    return {name: root[name] for name in names}


def chunk_shape(tiling: Tiling) -> Shape:
    return tiling.box(0, 0).shape


def is_as_created(layer: Any, tiling: Tiling) -> bool:
    """Whether an array has a layer's type, shape and chunks. A copy by xarray may have others."""
    form = layer.dtype, layer.shape, layer.chunks, layer.shards
    return form == (LAYERS[layer.basename].dtype, tiling.shape, chunk_shape(tiling), None)


def chunk_key(zarr_format: int, layer: str, *place: int) -> str:
    numbers = list(map(str, place))
    return f"{layer}/{'.'.join(numbers) if zarr_format == 2 else '/'.join(['c', *numbers])}"


def encode_chunk(layer: str, values: Raw, shape: Shape) -> bytes:
    """A tile of one layer as a stored chunk. Zarr stores the last chunks at full size too."""
    if values.shape != shape:
        missing = [(0, full - size) for full, size in zip(shape, values.shape, strict=True)]
        values = np.pad(values, missing, constant_values=LAYERS[layer].fill)
    return bytes(CODEC.encode(np.ascontiguousarray(values)))


def _create_steps(root: Any, dim: str, values: Raw) -> None:
    """A stack's coordinate. Each step has a chunk of its own, so that a new one rewrites none."""
    attributes: dict[str, Any] = {}
    if values.dtype.kind == "M":
        attributes = {"units": "nanoseconds since 1970-01-01", "calendar": "proleptic_gregorian"}
        attributes["standard_name"], values = "time", values.view(np.int64)
    options: dict[str, Any] = {"dimension_names": [dim]}
    if root.metadata.zarr_format == 2:
        attributes["_ARRAY_DIMENSIONS"], options = [dim], {"fill_value": None}
    array = root.create_array(
        dim,
        shape=values.shape,
        chunks=(1,),
        dtype=str if values.dtype.kind == "U" else values.dtype,
        attributes=attributes,
        config={"write_empty_chunks": True},
        **options,
    )
    array[...] = values


def _create_layer(root: Any, name: str, grid: Grid, tiling: Tiling, stack: dict[str, int]) -> None:
    dims = [*stack, *grid.dims]
    attributes: dict[str, Any] = LAYERS[name].attrs | layer_attrs(grid)
    options: dict[str, Any]
    if root.metadata.zarr_format == 2:
        attributes["_ARRAY_DIMENSIONS"] = dims
        options = {"compressors": CODEC}
    else:
        attributes["_FillValue"] = LAYERS[name].fill
        codec = ZstdCodec(level=CODEC.level, checksum=CODEC.checksum)
        options = {"compressors": codec, "dimension_names": dims}
    root.create_array(
        name,
        shape=(*stack.values(), *grid.shape),
        chunks=(1,) * len(stack) + chunk_shape(tiling),
        dtype=LAYERS[name].dtype,
        fill_value=LAYERS[name].fill,
        attributes=attributes,
        **options,
    )
