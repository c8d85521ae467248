"""How the relaxation converges, iteration by iteration."""

from functools import partial
from typing import Any, cast

import numpy as np
import xarray as xr

from saredge.core.geometry import Box, Tiling
from saredge.detectors.relaxation.detector import Relaxation
from saredge.engine.pools.choice import open_pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import map_tiles
from saredge.errors import InputError
from saredge.inputs.image import open_image
from saredge.products.edges.tuning import calibrate
from saredge.settings import Settings
from saredge_kernels.arrays import Doubles

_TILE = 1024
"""Fixed, so that the sums are always taken in one order."""


def follow_relaxation(image: Any, settings: Settings) -> xr.Dataset:
    """Sum each iteration's changed labels and entropy over an image: see `saredge.convergence`."""
    if settings.method != "relaxation":
        raise InputError(f"method = {settings.method!r} does not iterate: use 'relaxation'")
    scene = open_image(image, settings).scene
    bare = settings.model_copy(update={"layers": ("edges",)})
    detector, sources = cast(Relaxation, calibrate(scene, bare)[0]), Sources.of(scene)
    with open_pool(settings, sources.lazy) as pool:
        tiling, halo = Tiling(scene.shape, _TILE), detector.halo + scene.reach
        history = partial(_history, detector)
        tiles = map_tiles(history, sources, tiling, halo, pool, in_order=True)
        totals = sum((sums for _, sums in tiles), np.zeros((detector.iterations + 1, 3)))
    changed, entropy, blocks = totals.T
    return xr.Dataset(
        {
            "changed": ("iteration", changed.astype(np.int64)),
            "entropy": ("iteration", entropy / np.maximum(blocks, 1), {"units": "bit"}),
        },
        {"iteration": np.arange(changed.size)},
        {"blocks": int(blocks[0])},
    )


def _history(detector: Relaxation, sources: Sources, core: Box) -> Doubles:
    return detector.history(sources.scene.tile(core, detector.halo))
