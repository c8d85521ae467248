"""The per-pixel quality map, as a COG or in memory."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr

from saredge.core.geometry import Box, Shape
from saredge.core.layers import Layer
from saredge.engine.pools import machine
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.geo.write import georeference
from saredge.outputs.cog import cog_attrs, write_cog
from saredge.products.evaluation.measures import Measured
from saredge.settings.evaluation import EvaluateCall
from saredge.storage.atomic import MARK, publishing
from saredge.storage.location import Location
from saredge.version import __version__
from saredge_kernels.arrays import Bytes
from saredge_kernels.codes import NODATA, STRENGTH_STEPS

KINDS = {
    name: Layer(meaning, "1", 1 / STRENGTH_STEPS)
    for name, meaning in {
        "quality": "probability that the edge pixel matches a true one",
        "location": "location accuracy",
        "continuity": "continuity",
        "thinness": "thinness",
    }.items()
}
_RECORD = {"product": "quality", "version": __version__, "comment": MARK}


def names(has_image: bool) -> list[str]:
    return list(KINDS) if has_image else ["continuity", "thinness"]


def pack(measured: Measured, core: Box) -> dict[str, Bytes]:
    """A tile of each layer, with no value away from the edges."""
    layers = {n: np.full(core.shape, NODATA, np.uint8) for n in KINDS if n in measured.values}
    for name, layer in layers.items():
        layer.ravel()[measured.places] = np.rint(measured.values[name] * STRENGTH_STEPS)
    return layers


def in_memory(wanted: Sequence[str], shape: Shape) -> dict[str, Bytes]:
    if Box.whole(shape).size * len(wanted) > machine.memory():
        raise InputError(f"a {shape[0]}x{shape[1]} quality map exceeds memory: give quality a path")
    return {name: np.full(shape, NODATA, np.uint8) for name in wanted}


def dataset(layers: Mapping[str, Bytes], grid: Grid) -> xr.Dataset:
    fill = {"_FillValue": np.uint8(NODATA)}
    packed = {name: (grid.dims, layer, KINDS[name].attrs | fill) for name, layer in layers.items()}
    return georeference(xr.decode_cf(xr.Dataset(packed)), grid)


@contextmanager
def on_disk(
    output: Any, wanted: Sequence[str], grid: Grid, call: EvaluateCall, inputs: Sequence[str]
) -> Iterator[Mapping[str, Any]]:
    """Layers to fill in, which become a COG if all goes well."""
    target = Location.parse(output)
    if target.suffix not in (".tif", ".tiff"):
        raise InputError(f"the quality map {target} must end in .tif")
    with publishing(target, _is_quality_map, inputs, call.overwrite) as draft:
        tile = call.tile
        form: dict[str, Any] = {"shape": grid.shape, "chunks": (tile, tile), "fill_value": NODATA}
        layers = {n: zarr.create_array(draft.with_name(n), dtype="uint8", **form) for n in wanted}
        yield layers
        write_cog(draft, layers, grid, _RECORD, KINDS)


def _is_quality_map(path: Path) -> bool:
    return (cog_attrs(path) or {}).get("product") == _RECORD["product"]
