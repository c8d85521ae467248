"""Detection from Python: an array in, an xarray Dataset out."""

import json
import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from xarray.coding.common import lazy_elemwise_func
from xarray.core.indexing import LazilyIndexedArray

from saredge.core.detector import Detector, Layers
from saredge.core.geometry import Box, Tiling
from saredge.core.layers import LAYERS
from saredge.core.scene import Scene
from saredge.core.sizes import size_text
from saredge.engine import resumable
from saredge.engine.checkpoints import MemoryCheckpoints, paste
from saredge.engine.lazy import lazy_layers
from saredge.engine.plan import SMALLEST_SHARE, plan
from saredge.engine.pools import machine
from saredge.engine.pools.choice import Pool, open_pool
from saredge.engine.sources import Sources
from saredge.engine.work import Work
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.geo.write import georeference
from saredge.inputs.image import open_image
from saredge.outputs import provenance
from saredge.products.edges.calibration import calibrate
from saredge.settings import Settings
from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.codes import NODATA
from saredge_kernels.imaging.packing import look_up

_BESIDE_NODATA = np.float32(NODATA + 0.001)
"""Stands for a direction of 255 degrees, which is nodata in a raster that holds `edges` too."""


def detect(image: Any, *, mask_and_scale: bool = True, **settings: Any) -> xr.Dataset:
    """Find the edges of a SAR image.

    Args:
        image: a NumPy, Dask or xarray object, a path or URL, or a list of aligned ones.
        mask_and_scale: as in xarray. False leaves every layer as bytes, which store faster.
        settings: any flag of `saredge detect`, as in `method="relaxation"` or `units="db"`.

    Returns:
        The layers on the image's grid. `edges` is uint8: 1 edge, 0 no edge, 255 nodata. The others
        read as real values with NaN for none, and are stored as bytes. The attribute `saredge`
        holds the settings and the calibration as JSON.

        For a Dask image the layers are lazy, and only the calibration's sample windows are read
        now. Naming a `scheduler` computes them there and returns them in memory.
    """
    chosen = Settings.parse(settings)
    if chosen.dry_run:
        raise InputError("dry_run needs an output: use 'saredge detect --dry-run'")
    opened = open_image(image, chosen)
    detector = calibrate(opened.scene, chosen)
    route = _lazy if opened.lazy and chosen.scheduler is None else _eager
    layers = route(Sources.of(opened.scene).scene, detector, chosen)
    record = provenance.calibrated(provenance.request(opened, chosen), detector)
    grid = opened.grid
    variables = {name: _variable(name, layers[name], grid, mask_and_scale) for name in layers}
    # As text, the record survives every format that xarray writes.
    attrs: dict[str, Any] = {"saredge": json.dumps(record)}
    if any("scale_factor" in variable.encoding for variable in variables.values()):
        # rioxarray writes a Dataset's real values, and would label them with the bytes' packing.
        attrs |= {"scales": [1.0] * len(variables), "offsets": [0.0] * len(variables)}
    return georeference(xr.Dataset(variables, attrs=attrs), grid)


def _lazy(scene: Scene, detector: Detector, settings: Settings) -> dict[str, Any]:
    with open_pool(settings.model_copy(update={"scheduler": "threads"})) as pool:
        return lazy_layers(plan(scene, detector, settings.tile, pool).work, settings.layers)


def _eager(scene: Scene, detector: Detector, settings: Settings) -> Layers:
    side = max(scene.shape)
    if side <= min(settings.tile or side, SMALLEST_SHARE) and settings.scheduler is None:
        return _in_one_tile(Work(scene, detector, Tiling(scene.shape, side)), settings)
    _refuse_oversize(scene, settings)
    with open_pool(_local_by_default(settings)) as pool:
        work = plan(scene, detector, settings.tile, pool).work
        if pool.remote:
            return _on_cluster(work, pool, settings)
        if len(work.tiling) == 1:
            return _in_one_tile(work, settings)
        kept = MemoryCheckpoints(work.tiling, settings.layers)
        try:
            resumable.run(work, kept, pool)
        finally:
            kept.open = False
        return kept.layers


def _in_one_tile(work: Work, settings: Settings) -> Layers:
    shape = work.scene.shape
    layers: Layers = {name: np.empty(shape, np.uint8) for name in settings.layers}
    paste(layers, work.run((0, 0)).layers, Box.whole(shape), shape)
    return layers


def _on_cluster(work: Work, pool: Pool, settings: Settings) -> Layers:
    scene = Sources(work.scene.bands).chunked(work.tiling.tile).scene
    layers = lazy_layers(replace(work, scene=scene), settings.layers)
    return dict(zip(layers, pool.compute(*layers.values()), strict=True))


def _local_by_default(settings: Settings) -> Settings:
    """Pixels that are here stay here, on as many threads as Dask is set to use."""
    if settings.scheduler is not None:
        return settings
    workers = settings.workers
    if workers is None and "dask" in sys.modules:
        get = sys.modules["dask"].config.get
        serial = get("scheduler", None) in ("sync", "synchronous", "single-threaded")
        workers = 1 if serial else get("num_workers", None)
    return settings.model_copy(update={"scheduler": "threads", "workers": workers})


def _refuse_oversize(scene: Scene, settings: Settings) -> None:
    needed, free = Box.whole(scene.shape).size * len(settings.layers), machine.memory()
    if needed > free:
        raise InputError(
            f"the result needs {size_text(needed)} and {size_text(free)} is free: "
            "pass a Dask array for a lazy result, or use 'saredge detect'"
        )


def _variable(name: str, values: Any, grid: Grid, unpack: bool) -> xr.Variable:
    attrs = LAYERS[name].attrs | {"_FillValue": np.uint8(NODATA)}
    if not (unpack and LAYERS[name].units):
        return xr.Variable(grid.dims, values, attrs)
    table = _unpacked(xr.Variable("code", np.arange(256, dtype=np.uint8), attrs))
    decode = partial(_look_up, np.where(table.values == NODATA, _BESIDE_NODATA, table.values))
    if isinstance(values, np.ndarray):
        unpacked = LazilyIndexedArray(lazy_elemwise_func(values, decode, table.dtype))
    else:
        unpacked = values.map_blocks(decode, dtype=table.dtype)
    return xr.Variable(grid.dims, unpacked, table.attrs, table.encoding)


def _unpacked(packed: xr.Variable) -> xr.Variable:
    """Read as float32 when it is needed, and written back as the same bytes."""
    packing = {key: packed.attrs.pop(key) for key in ("scale_factor", "add_offset")}
    packing = {key: number for key, number in packing.items() if number}
    packed.attrs |= {key: np.float32(number) for key, number in packing.items()}
    unpacked = xr.conventions.decode_cf_variable("", packed)
    unpacked.encoding |= packing
    return unpacked


def _look_up(table: Floats, codes: Bytes) -> Floats:
    codes = np.asarray(codes)
    values = np.empty(codes.shape, table.dtype)
    look_up(table, codes.ravel(), values.ravel())
    return values
