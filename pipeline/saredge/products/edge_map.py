"""Results as packed layers, one map for each date: saredge's own, and other tools' edge masks."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
from dask.base import get_scheduler

from saredge.core.geometry import Shape
from saredge.core.labels import find_label, label_of, span
from saredge.core.layers import LAYERS, refuse_newer
from saredge.core.scene import Pixels, Raw
from saredge.core.sizes import size_text
from saredge.engine.lazy import is_pending
from saredge.engine.pools import machine
from saredge.errors import InputError
from saredge.geo.cf import dates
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
    date: str | None = None
    """Its label in a stack. `attrs` then holds what is this date's own too."""

    @property
    def shape(self) -> Shape:
        return self.grid.shape


@dataclass(frozen=True)
class _Packed(AsBytes):
    """One of saredge's layers of bytes that a reader has decoded."""

    layer: str

    def __getitem__(self, window: tuple[slice, slice]) -> Bytes:
        stored, missing = read(self.plane, self.plane.fills, window)
        packed = LAYERS[self.layer].pack(stored, self.plane.scale, self.plane.offset)
        return np.asarray(packed | missing * np.uint8(NODATA))


@dataclass(frozen=True)
class _PackedWide(AsBytes):
    """The same for a layer of wider integers."""

    layer: str

    @property
    def dtype(self) -> np.dtype[Any]:  # type: ignore[override]
        return np.dtype(LAYERS[self.layer].dtype)

    def __getitem__(self, window: tuple[slice, slice]) -> Raw:
        layer, (stored, missing) = LAYERS[self.layer], read(self.plane, self.plane.fills, window)
        values = stored.astype(float) * self.plane.scale + self.plane.offset
        codes = np.rint((values - layer.offset) / layer.scale)
        return np.where(missing, layer.fill, codes).astype(self.dtype)


def open_maps(
    source: Any, wanted: Collection[str] = ("edges",), date: str | None = None
) -> list[EdgeMap]:
    """Open a result of any product, stored or in memory, or a mask in which all but 0 is an edge.

    A stack gives its dates in order, or only `date`. A stored result that is no longer whole is
    refused, even if xarray has opened it. Each window of a lazy result depends on the whole image,
    so its `wanted` layers are computed now.
    """
    origin = str(getattr(source, "encoding", {}).get("source", ""))
    stored = origin and ("://" not in origin or origin.startswith(S3))
    for name in file_names(source) or ([origin] if stored else []):
        refuse_damaged(name)
    maps = _opened(_computed(source, wanted, date) if is_pending(source) else source)
    if date is None:
        return maps
    if maps[0].date is None:
        raise InputError(f"--date {date} takes one date of a stack, and this result has no dates")
    return [maps[find_label([str(each.date) for each in maps], date)]]


def open_map(source: Any, wanted: Collection[str] = ("edges",), date: str | None = None) -> EdgeMap:
    """`open_maps` for one map: a stack needs a `date`."""
    first, *others = open_maps(source, wanted, date)
    if others:
        labels = [str(each.date) for each in (first, *others)]
        raise InputError(
            f"the result holds {len(labels)} dates ({span(labels)}): "
            f"choose one, as in --date {labels[0]}"
        )
    return first


def open_edges(
    source: Any, wanted: Collection[str] = ("edges",), date: str | None = None
) -> EdgeMap:
    """`open_map` for a map that has edges."""
    return with_edges(open_map(source, wanted, date))


def with_edges(found: EdgeMap) -> EdgeMap:
    """The map, which is refused if it has no edges."""
    if "edges" not in found.layers:
        name = found.paths[0] if found.paths else "the result"
        if found.layers.keys() & {"region", "water"}:
            raise InputError(
                f"{name} holds {'water' if 'water' in found.layers else 'regions'}, not edges: "
                "give a result of 'saredge detect', or outline this one with 'saredge polygons'"
            )
        raise InputError(f"{name} has no edges layer: detect with --layers edges")
    return found


def file_names(source: Any) -> list[str] | None:
    """The paths or URLs by which an input was given, or None for an array."""
    items = source if isinstance(source, list | tuple) else [source]
    named = all(isinstance(item, str | PathLike) for item in items)
    return [str(Location.parse(item)) for item in items] if named else None


def _computed(source: Any, layers: Collection[str], date: str | None) -> Any:
    if hasattr(source, "data_vars"):
        source = source[[name for name in layers if name in source]]
    if date and len(dims := list(getattr(source, "dims", ()))) == 3 and dims[0] in source.coords:
        labels = list(map(label_of, source[dims[0]].values))
        source = source.isel({dims[0]: [find_label(labels, date)]})
    if get_scheduler() is None and source.nbytes > machine.memory():
        raise InputError(
            f"the lazy edges need {size_text(source.nbytes)} of memory: "
            "write them first, with to_zarr or 'saredge detect'"
        )
    return source.persist()


def _opened(source: Any) -> list[EdgeMap]:
    sources = open_sources(source, _choose_layers)
    first = sources[0]
    attrs = _record(first.attrs)
    refuse_newer(attrs, first.name)
    if not attrs.get("complete", True):
        raise InputError(f"{source} is unfinished: run the same command again to complete it")
    paths = *(file_names(source) or ()), *(str(file) for each in sources for file in each.files)
    entries = {entry["label"]: entry for entry in attrs.get("steps", ())}
    shared = {key: attrs[key] for key in attrs if key != "steps"}
    return [
        EdgeMap(
            _layers(first, planes, attrs), first.grid, shared | entries.get(date, {}), paths, date
        )
        for date, planes in _dated_planes(sources, attrs).items()
    ]


def _layers(
    source: Source, planes: Mapping[str, Plane], record: Mapping[str, Any]
) -> dict[str, Pixels]:
    layers = {name: _packed(plane, name) for name, plane in planes.items()}
    if record or ("edges" not in planes and planes.keys() & {"region", "water"}):
        return layers
    if "edges" not in planes or planes["edges"].fills != (NODATA,):
        bands = [planes["edges"]] if "edges" in planes else source.planes
        layers["edges"] = foreign_marks(source, bands)
    return layers


def _dated_planes(
    sources: Sequence[Source], record: Mapping[str, Any]
) -> dict[str | None, dict[str, Plane]]:
    """By date, the planes that are named as layers: by their variable or their description."""
    names = {layer.long_name: name for name, layer in LAYERS.items()} | {n: n for n in LAYERS}
    found: dict[str | None, dict[str, list[Plane]]] = {}
    for source in sources:
        variable = re.split("[:/]", source.name)[-1] if ":" in source.name else ""
        for plane in source.planes:
            if name := names.get(plane.name) or names.get(variable):
                date = _date_of(source, plane, record.get("settings", {}).get("each"))
                found.setdefault(date, {}).setdefault(name, []).append(plane)
    for name, planes in (item for layers in found.values() for item in layers.items()):
        if len(planes) > 1:
            raise InputError(
                f"{sources[0].name} holds {len(planes)} maps of {name} "
                f"({listed([plane.name for plane in planes], 4)}): "
                "give one at a time, as xarray's isel(time=0) or gdal_translate -b 1 selects it"
            )
    order = sorted(found, key=str) if record.get("dated", True) else found
    return {d: {name: planes[0] for name, planes in found[d].items()} for d in order} or {None: {}}


def _date_of(source: Source, plane: Plane, dim: str | None) -> str | None:
    """A plane's label along a stack's dimension, even after a selection, or along any of dates."""
    if dim in plane.coords:
        return label_of(plane.coords[str(dim)])
    if dim in source.grid.coords:
        return label_of(dates(source.grid.coords[str(dim)])[()])
    return next((label_of(v) for v in plane.coords.values() if isinstance(v, np.datetime64)), None)


def _choose_layers(container: str, sizes: Mapping[str, int]) -> Sequence[str]:
    return [name for name in LAYERS if name in sizes] or choose_variables(None)(container, sizes)


def _record(attrs: Mapping[str, Any]) -> Mapping[str, Any]:
    record = attrs.get("saredge", {})
    parsed: Mapping[str, Any] = json.loads(record) if isinstance(record, str) else record
    return parsed


def _packed(plane: Plane, name: str) -> Pixels:
    layer = LAYERS[name]
    as_stored = np.allclose((plane.scale, plane.offset), (layer.scale, layer.offset))
    if as_stored and plane.pixels.dtype == layer.dtype and plane.fills in ((), (layer.fill,)):
        return plane.pixels
    return (_Packed if layer.dtype == "uint8" else _PackedWide)(plane, name)
