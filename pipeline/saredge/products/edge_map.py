"""Edge maps as packed layers: saredge's own outputs, and other tools' masks."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
from dask.base import get_scheduler

from saredge.core.geometry import Shape
from saredge.core.layers import LAYERS, refuse_newer
from saredge.core.scene import Pixels
from saredge.core.sizes import size_text
from saredge.engine.lazy import is_pending
from saredge.engine.pools import machine
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.inputs.formats.dispatch import open_sources
from saredge.inputs.formats.source import Plane, Source, choose_variables, listed
from saredge.outputs.targets import refuse_damaged
from saredge.products.foreign_masks import AsBytes, foreign_marks, read
from saredge.storage.location import S3, Location
from saredge_kernels.arrays import Bytes
from saredge_kernels.codes import NODATA


@dataclass(frozen=True)
class EdgeMap:
    """Layers of packed bytes by name. `attrs` is saredge's record, empty for another tool's map."""

    layers: Mapping[str, Pixels]
    grid: Grid
    attrs: Mapping[str, Any]
    paths: tuple[str, ...]

    @property
    def shape(self) -> Shape:
        return self.grid.shape


@dataclass(frozen=True)
class _Packed(AsBytes):
    """One of saredge's layers that a reader has decoded."""

    layer: str

    def __getitem__(self, window: tuple[slice, slice]) -> Bytes:
        stored, missing = read(self.plane, self.plane.fills, window)
        packed = LAYERS[self.layer].pack(stored, self.plane.scale, self.plane.offset)
        return np.asarray(packed | missing * np.uint8(NODATA))


def open_edges(source: Any, wanted: Collection[str] = ("edges",)) -> EdgeMap:
    """Open an output, a result of `saredge.detect`, or a mask in which all but 0 is an edge.

    A stored result that is no longer whole is refused, even if xarray has opened it. Each window
    of a lazy result depends on the whole image, so its `wanted` layers are computed now.
    """
    origin = str(getattr(source, "encoding", {}).get("source", ""))
    stored = origin and ("://" not in origin or origin.startswith(S3))
    for name in file_names(source) or ([origin] if stored else []):
        refuse_damaged(name)
    return _opened(_computed(source, wanted) if is_pending(source) else source)


def file_names(source: Any) -> list[str] | None:
    """The paths or URLs by which an input was given, or None for an array."""
    items = source if isinstance(source, list | tuple) else [source]
    named = all(isinstance(item, str | PathLike) for item in items)
    return [str(Location.parse(item)) for item in items] if named else None


def _computed(source: Any, layers: Collection[str]) -> Any:
    if hasattr(source, "data_vars"):
        source = source[[name for name in layers if name in source]]
    if get_scheduler() is None and source.nbytes > machine.memory():
        raise InputError(
            f"the lazy edges need {size_text(source.nbytes)} of memory: "
            "write them first, with to_zarr or 'saredge detect'"
        )
    return source.persist()


def _opened(source: Any) -> EdgeMap:
    sources = open_sources(source, _choose_layers)
    first = sources[0]
    attrs = _record(first.attrs)
    refuse_newer(attrs, first.name)
    if not attrs.get("complete", True):
        raise InputError(
            f"{source} is unfinished: run the same detect command again to complete it"
        )
    planes = _layer_planes(sources)
    if attrs and "edges" not in planes:
        raise InputError(f"{first.name} has no edges layer: detect with --layers edges")
    bands = [planes["edges"]] if "edges" in planes else first.planes
    own = attrs or ("edges" in planes and bands[0].fills == (NODATA,))
    layers = {name: _packed(plane, name) for name, plane in planes.items()}
    layers["edges"] = _packed(bands[0], "edges") if own else foreign_marks(first, bands)
    paths = *(file_names(source) or ()), *(str(file) for each in sources for file in each.files)
    return EdgeMap(layers, first.grid, attrs, paths)


def _layer_planes(sources: Sequence[Source]) -> dict[str, Plane]:
    """The planes that are named as layers, by their variable or by their band's description."""
    names = {layer.long_name: name for name, layer in LAYERS.items()} | {n: n for n in LAYERS}
    found: dict[str, list[Plane]] = {}
    for source in sources:
        variable = re.split("[:/]", source.name)[-1] if ":" in source.name else ""
        for plane in source.planes:
            if name := names.get(plane.name) or names.get(variable):
                found.setdefault(name, []).append(plane)
    for name, planes in found.items():
        if len(planes) > 1:
            raise InputError(
                f"{sources[0].name} holds {len(planes)} maps of {name} "
                f"({listed([plane.name for plane in planes], 4)}): "
                "give one at a time, as xarray's isel(time=0) or gdal_translate -b 1 selects it"
            )
    return {name: planes[0] for name, planes in found.items()}


def _choose_layers(container: str, sizes: Mapping[str, int]) -> Sequence[str]:
    return [name for name in LAYERS if name in sizes] or choose_variables(None)(container, sizes)


def _record(attrs: Mapping[str, Any]) -> Mapping[str, Any]:
    record = attrs.get("saredge", {})
    parsed: Mapping[str, Any] = json.loads(record) if isinstance(record, str) else record
    return parsed


def _packed(plane: Plane, name: str) -> Pixels:
    layer = LAYERS[name]
    as_stored = np.allclose((plane.scale, plane.offset), (layer.scale, layer.offset))
    if as_stored and plane.pixels.dtype == np.uint8 and plane.fills in ((), (NODATA,)):
        return plane.pixels
    return _Packed(plane, name)
