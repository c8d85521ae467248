"""Edge maps as packed layers: saredge's own outputs, and other tools' masks."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from saredge.core.geometry import Shape
from saredge.core.layers import LAYERS, refuse_newer
from saredge.core.scene import Pixels
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.inputs.formats.dispatch import open_sources
from saredge.inputs.formats.source import Plane, Source, choose_variables, listed
from saredge.products.foreign_masks import AsBytes, foreign_marks, read
from saredge_kernels.arrays import Bytes
from saredge_kernels.codes import DIRECTION_STEPS, NODATA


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
        packed: Bytes = self._codes(stored) | missing * np.uint8(NODATA)
        return packed

    def _codes(self, stored: Any) -> Any:
        """Any byte where a value is missing."""
        layer = LAYERS[self.layer]
        values = np.multiply(stored, self.plane.scale / layer.scale, dtype=np.float32)
        values += np.float32((self.plane.offset - layer.offset) / layer.scale)
        np.rint(values, out=values)
        with np.errstate(invalid="ignore"):
            if self.layer == "direction" and ((values < 0) | (values >= DIRECTION_STEPS)).any():
                values %= DIRECTION_STEPS
            return values.astype(np.int32).astype(np.uint8)


def open_edges(source: Any) -> EdgeMap:
    """Open an output, a result of `saredge.detect`, or a mask in which all but 0 is an edge."""
    if isinstance(source, EdgeMap):
        return source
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
    paths = tuple(str(file) for source in sources for file in source.files)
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
