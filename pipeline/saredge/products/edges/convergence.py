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
from saredge.products.edges.calibration import calibrate
from saredge.products.edges.tuning import Tuned
from saredge.settings import Settings
from saredge_kernels.arrays import Doubles

_TILE = 1024
"""Fixed, so that the sums are always taken in one order."""


def convergence(image: Any, **settings: Any) -> xr.Dataset:
    """Follow the relaxation method over a whole image, a tile at a time.

    Args:
        image: anything that `saredge.detect` takes.
        settings: those of `saredge.detect`; `method` may be left out.

    Returns:
        Along `iteration`, where 0 is the local tests: `changed`, the number of 2×2 blocks whose
        most probable label differs from the iteration before, and `entropy`, the blocks' mean in
        bits. The attribute `blocks` counts the blocks, which are those of four valid pixels.
    """
    chosen = Settings.parse({"method": "relaxation", **settings})
    if chosen.method != "relaxation":
        raise InputError(f"method = {chosen.method!r} does not iterate: use 'relaxation'")
    scene = open_image(image, chosen).scene
    built = calibrate(scene, chosen)
    detector = cast(Relaxation, built.detector if isinstance(built, Tuned) else built)
    with open_pool(chosen.model_copy(update={"scheduler": "threads"})) as pool:
        tiling, halo = Tiling(scene.shape, _TILE), detector.halo + scene.reach
        history = partial(_history, detector)
        tiles = map_tiles(history, Sources.of(scene), tiling, halo, pool, in_order=True)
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
