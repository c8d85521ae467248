"""Raster products as xarray Datasets: in memory, lazy, or read from a stored output."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from os import PathLike
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr
from dask.base import tokenize
from xarray.coding.common import lazy_elemwise_func
from xarray.core.indexing import LazilyIndexedArray

from saredge.core.geometry import Box
from saredge.core.layers import LAYERS
from saredge.core.scene import Pixels, Raw, SampleCache, Scene
from saredge.core.sizes import size_text
from saredge.engine.checkpoints import MemoryCheckpoints
from saredge.engine.plan import plan
from saredge.engine.pools import machine
from saredge.engine.pools.choice import Pool, open_pool
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.geo.write import georeference
from saredge.inputs.formats.dispatch import open_sources
from saredge.inputs.image import Image, open_image
from saredge.inputs.steps import Step, split
from saredge.outputs import provenance
from saredge.outputs.provenance import Record
from saredge.products.rasters.destinations import output_for
from saredge.products.rasters.kinds import PRODUCTS
from saredge.products.rasters.stored import run_stored
from saredge.products.rasters.storing import shipped
from saredge.products.rasters.summary import distinct
from saredge.progress import uncounted
from saredge.settings.rasters import RasterSettings
from saredge.storage.redaction import redact
from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.codes import NODATA
from saredge_kernels.imaging.packing import look_up

_FILL: dict[str, Any] = {"_FillValue": np.uint8(NODATA)}
_BESIDE_NODATA = np.float32(NODATA + 0.001)
"""Stands for a direction of 255 degrees, which is nodata in a raster that holds `edges` too."""


class _Made(NamedTuple):
    """The packed layers of one image or of a stack, and what is known of them."""

    layers: dict[str, Any]
    grid: Grid
    record: Record
    notes: Sequence[str]


class _Stack:
    """Planes as one array, which Dask cuts far sooner than it stacks an array for each."""

    ndim = 3

    def __init__(self, planes: Sequence[Pixels]) -> None:
        self.planes = planes
        self.shape, self.dtype = (len(planes), *planes[0].shape), planes[0].dtype

    def __getitem__(self, window: tuple[Any, ...]) -> Raw:
        steps, rows, columns = window
        return np.stack([plane[rows, columns] for plane in self.planes[steps]])


def as_dataset(image: Any, settings: RasterSettings, unpack: bool = True) -> xr.Dataset:
    """Make the product in memory, or lazily if it can be, for a Dask image and no scheduler."""
    steps = split(image, settings.each, settings) if settings.each else None
    first = steps[0].open(settings) if steps else open_image(image, settings)
    lazy = bool(PRODUCTS[settings.product].lazy and first.lazy and settings.scheduler is None)
    if not lazy:
        _refuse_oversize(Box.whole(first.grid.shape).size * len(steps or [first]), settings)
    with open_pool(settings, first.lazy and not lazy) as pool:
        make = partial(_make, settings=settings, pool=pool, lazy=lazy)
        if not steps:
            return _dataset(make(first), unpack)
        rest = (step.open(settings, first.grid) for step in steps[1:])
        made = _stacked(steps, map(make, chain([first], rest)))
    record = provenance.stack_request(first, settings) | made.record
    return _dataset(made._replace(record=record), unpack)


def stored_dataset(
    image: Any, output: str | PathLike[str], settings: RasterSettings, unpack: bool
) -> Any:
    """Store the product, and open it: layers lazily, polygons at once. A dry run prints a plan."""
    target = output_for(output, settings)
    summary = run_stored(image, target, settings)
    if settings.dry_run:
        print(summary)
        return xr.Dataset()
    if hasattr(target, "as_frame"):
        return target.as_frame()
    record = target.finished() or {}
    sources = open_sources(summary.output, lambda *_: settings.layers)
    planes, tile = [plane.pixels for source in sources for plane in source.planes], record["tile"]
    token, layers = tokenize(summary.output, record), {}
    if steps := record.get("steps"):
        order = np.argsort(provenance.step_values(record)) if record["dated"] else range(len(steps))
        record["steps"], tile = [steps[n] for n in order], (1, tile, tile)
        starts = range(0, len(planes), len(steps))
        planes = [_Stack([planes[start + n] for n in order]) for start in starts]
    for name, pixels in zip(settings.layers, planes, strict=True):
        meta = np.empty((0,) * len(pixels.shape), pixels.dtype)
        layers[name] = da.from_array(pixels, tile, f"{name}-{token}", meta=meta, fancy=False)
    result = _dataset(_Made(layers, sources[0].grid, record, summary.notes), unpack)
    result.encoding["source"] = summary.output
    return result


def _make(image: Image, settings: RasterSettings, pool: Pool, lazy: bool) -> _Made:
    product, names = PRODUCTS[settings.product], settings.layers
    detector, calibration = product.calibrate(image, settings)
    record = provenance.request(image, settings) | {"calibration": calibration}
    # A lazy stack would hold every date's sample windows until it is computed.
    scene = Scene(tuple(replace(band, kept=SampleCache()) for band in image.scene.bands))
    work = plan(scene if lazy else image.scene, detector, settings.tile, pool).work
    if product.lazy and lazy:
        layers = product.lazy(work, names)
    elif product.lazy and pool.remote:
        layers = product.lazy(shipped(work, pool), names)
        layers = dict(zip(layers, pool.compute(*layers.values()), strict=True))
    else:
        kept = MemoryCheckpoints(work.tiling, names)
        try:
            findings = product.run(shipped(work, pool), kept, pool, (), uncounted)
        finally:
            kept.open = False
        layers = kept.layers
        record |= {key: value for key, value in findings.items() if key != "repaired"}
    return _Made(layers, image.grid, record, image.notes)


def _stacked(steps: Sequence[Step], results: Iterable[_Made]) -> _Made:
    """The steps' results as one, taken in turn. Its record lists what is each step's own."""
    layers: dict[str, Any] = {}
    entries, notes = [], list[str]()
    for position, (step, made) in enumerate(zip(steps, results, strict=True)):
        for name, layer in made.layers.items():
            if not position:
                lazy, shape = isinstance(layer, da.Array), (len(steps), *layer.shape)
                layers[name] = [layer] * len(steps) if lazy else np.empty(shape, layer.dtype)
            layers[name][position] = layer
        own = {key: made.record[key] for key in made.record if key not in provenance.SHARED}
        entries.append(provenance.step_entry(step) | own)
        notes += made.notes
    layers = {name: da.stack(v) if isinstance(v, list) else v for name, v in layers.items()}
    return _Made(layers, made.grid, provenance.stack_steps(entries), distinct(notes))


def _refuse_oversize(pixels: int, settings: RasterSettings) -> None:
    depth = sum(np.dtype(LAYERS[name].dtype).itemsize for name in settings.layers)
    needed, free = pixels * depth, machine.memory()
    if needed > free:
        raise InputError(
            f"the result needs {size_text(needed)} and {size_text(free)} is free: "
            "store it with output='edges.zarr', or pass a Dask array for a lazy result"
        )


def _dataset(made: _Made, unpack: bool) -> xr.Dataset:
    """Packed layers as a georeferenced Dataset. Its attributes are text, which any format holds."""
    layers, grid, record, notes = made
    steps = (
        {record["settings"]["each"]: provenance.step_values(record)} if "steps" in record else {}
    )
    grid = replace(grid, coords={n: c for n, c in grid.coords.items() if n not in steps})
    variables = {n: _variable(n, layers[n], (*steps, *grid.dims), unpack) for n in layers}
    attrs: dict[str, Any] = {"notes": redact("\n".join(notes)), "saredge": json.dumps(record)}
    if any("scale_factor" in variable.encoding for variable in variables.values()):
        # rioxarray writes a Dataset's real values, and would label them with the bytes' packing.
        attrs |= {"scales": [1.0] * len(variables), "offsets": [0.0] * len(variables)}
    return georeference(xr.Dataset(variables, steps, attrs), grid)


def _variable(name: str, values: Any, dims: Sequence[str], unpack: bool) -> xr.Variable:
    layer = LAYERS[name]
    packed = xr.Variable(dims, values, layer.attrs | {"_FillValue": values.dtype.type(layer.fill)})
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
    return xr.Variable(dims, unpacked, table.attrs, table.encoding)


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
