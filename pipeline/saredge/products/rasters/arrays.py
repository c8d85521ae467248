"""Raster products as xarray Datasets: in memory, lazy, or read from a stored output."""

import json
from collections.abc import Iterable, Mapping
from functools import cache, partial
from os import PathLike
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.base import tokenize
from xarray.coding.common import lazy_elemwise_func
from xarray.core.indexing import LazilyIndexedArray

from saredge.core.detector import Detector, Layers
from saredge.core.geometry import Box
from saredge.core.layers import LAYERS
from saredge.core.scene import Scene
from saredge.core.sizes import size_text
from saredge.engine.checkpoints import MemoryCheckpoints
from saredge.engine.plan import plan
from saredge.engine.pools import machine
from saredge.engine.pools.choice import open_pool
from saredge.engine.sources import Sources
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.geo.write import georeference
from saredge.inputs.formats.dispatch import open_sources
from saredge.inputs.image import open_image
from saredge.outputs import provenance
from saredge.outputs.provenance import Record
from saredge.outputs.targets import output_at
from saredge.products.rasters.kinds import PRODUCTS, Findings
from saredge.products.rasters.stored import run_stored, shipped
from saredge.progress import uncounted
from saredge.settings.rasters import RasterSettings
from saredge.storage.redaction import redact
from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.codes import NODATA
from saredge_kernels.imaging.packing import look_up

_FILL: dict[str, Any] = {"_FillValue": np.uint8(NODATA)}
_BESIDE_NODATA = np.float32(NODATA + 0.001)
"""Stands for a direction of 255 degrees, which is nodata in a raster that holds `edges` too."""


def as_dataset(image: Any, settings: RasterSettings, unpack: bool = True) -> xr.Dataset:
    """Make the product in memory, or lazily if it can be, for a Dask image and no scheduler."""
    opened, product = open_image(image, settings), PRODUCTS[settings.product]
    detector, calibration = product.calibrate(opened, settings)
    sources = Sources.of(opened.scene)
    record = provenance.request(opened, settings) | {"calibration": calibration}
    if product.lazy and sources.lazy and settings.scheduler is None:
        with open_pool(settings) as pool:
            work = plan(sources.scene, detector, settings.tile, pool).work
        layers = product.lazy(work, settings.layers)
    else:
        layers, findings = _in_memory(sources, detector, settings)
        record |= {key: value for key, value in findings.items() if key != "repaired"}
    return _dataset(layers, opened.grid, record, opened.notes, unpack)


def stored_dataset(
    image: Any, output: str | PathLike[str], settings: RasterSettings, unpack: bool
) -> xr.Dataset:
    """Store the product, and open it lazily. A dry run prints its plan instead."""
    summary = run_stored(image, output, settings)
    if settings.dry_run:
        print(summary)
        return xr.Dataset()
    record = output_at(output).finished() or {}
    layers: dict[str, Any] = {}
    sources = open_sources(summary.output, lambda *_: settings.layers)
    planes = (plane for source in sources for plane in source.planes)
    for name, plane in zip(settings.layers, planes, strict=True):
        key, meta = (
            f"{name}-{tokenize(summary.output, record)}",
            np.empty((0, 0), LAYERS[name].dtype),
        )
        layers[name] = da.from_array(plane.pixels, record["tile"], key, meta=meta, fancy=False)
    result = _dataset(layers, sources[0].grid, record, summary.notes, unpack)
    result.encoding["source"] = summary.output
    return result


def _in_memory(
    sources: Sources, detector: Detector, settings: RasterSettings
) -> tuple[Layers, Findings]:
    scene, product = sources.scene, PRODUCTS[settings.product]
    _refuse_oversize(scene, settings)
    with open_pool(settings, sources.lazy) as pool:
        work = plan(scene, detector, settings.tile, pool).work
        if pool.remote and product.lazy:
            layers = product.lazy(shipped(work, pool), settings.layers)
            return dict(zip(layers, pool.compute(*layers.values()), strict=True)), {}
        kept = MemoryCheckpoints(work.tiling, settings.layers)
        try:
            return kept.layers, product.run(shipped(work, pool), kept, pool, (), uncounted)
        finally:
            kept.open = False


def _refuse_oversize(scene: Scene, settings: RasterSettings) -> None:
    depth = sum(np.dtype(LAYERS[name].dtype).itemsize for name in settings.layers)
    needed, free = Box.whole(scene.shape).size * depth, machine.memory()
    if needed > free:
        raise InputError(
            f"the result needs {size_text(needed)} and {size_text(free)} is free: "
            "store it with output='edges.zarr', or pass a Dask array for a lazy result"
        )


def _dataset(
    layers: Mapping[str, Any], grid: Grid, record: Record, notes: Iterable[str], unpack: bool
) -> xr.Dataset:
    """Packed layers as a georeferenced Dataset. Its attributes are text, which any format holds."""
    variables = {name: _variable(name, layers[name], grid, unpack) for name in layers}
    attrs: dict[str, Any] = {"notes": redact("\n".join(notes)), "saredge": json.dumps(record)}
    if any("scale_factor" in variable.encoding for variable in variables.values()):
        # rioxarray writes a Dataset's real values, and would label them with the bytes' packing.
        attrs |= {"scales": [1.0] * len(variables), "offsets": [0.0] * len(variables)}
    return georeference(xr.Dataset(variables, attrs=attrs), grid)


def _variable(name: str, values: Any, grid: Grid, unpack: bool) -> xr.Variable:
    layer = LAYERS[name]
    packed = xr.Variable(
        grid.dims, values, layer.attrs | {"_FillValue": values.dtype.type(layer.fill)}
    )
    if not (unpack and layer.units):
        return packed
    if layer.dtype != "uint8":
        return xr.decode_cf(xr.Dataset({name: packed}))[name].variable
    table = _real_values(name)
    decode = partial(_look_up, np.where(table.values == NODATA, _BESIDE_NODATA, table.values))
    if isinstance(values, np.ndarray):
        unpacked = LazilyIndexedArray(lazy_elemwise_func(values, decode, table.dtype))
    else:
        unpacked = values.map_blocks(decode, dtype=table.dtype)
    return xr.Variable(grid.dims, unpacked, table.attrs, table.encoding)


@cache
def _real_values(name: str) -> xr.Variable:
    """The float32 value of each of a layer's 256 bytes, with the encoding that packs it again."""
    attrs: dict[str, Any] = LAYERS[name].attrs | _FILL
    packing = {key: number for key in ("scale_factor", "add_offset") if (number := attrs.pop(key))}
    attrs |= {key: np.float32(number) for key, number in packing.items()}
    codes = xr.Dataset({name: ("code", np.arange(256, dtype=np.uint8), attrs)})
    table = xr.decode_cf(codes)[name].variable.load()
    table.encoding |= packing
    return table


def _look_up(table: Floats, codes: Bytes) -> Floats:
    codes = np.asarray(codes)
    values = np.empty(codes.shape, table.dtype)
    look_up(table, codes.ravel(), values.ravel())
    return values
