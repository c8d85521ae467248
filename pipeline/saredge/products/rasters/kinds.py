"""The raster products. Each is a calibration, and a run of the engine into checkpoints."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

from saredge.core.detector import Detector
from saredge.core.geometry import TileIndex
from saredge.engine import resumable
from saredge.engine.checkpoints import Checkpoints
from saredge.engine.lazy import lazy_layers
from saredge.engine.pools.base import Pool
from saredge.engine.work import Work
from saredge.inputs.image import Image
from saredge.products.edges import tuning
from saredge.products.regions import labelling, segmenter
from saredge.products.regions.merging import label_regions
from saredge.products.water.bodies import calibrate_water, label_water
from saredge.progress import Advance
from saredge.settings import Settings
from saredge.settings.regions import RegionSettings, WaterSettings

Findings = dict[str, Any]
"""What a run learnt of the whole image, as JSON values. `text` holds lines for the summary."""


class RasterProduct(NamedTuple):
    """How a product is made. The rest is the same for all: planning, storing and resuming."""

    calibrate: Callable[[Image, Any], tuple[Detector, dict[str, Any]]]
    """From an image and the settings, the tile function and a JSON record of what was measured."""
    run: Callable[[Work, Checkpoints, Pool, Collection[TileIndex], Advance], Findings]
    """Saves the layers of every tile that is not yet done."""
    lazy: Callable[[Work, Sequence[str]], dict[str, Any]] | None = None
    """The layers as Dask arrays, if the product can be one graph."""


def _calibrate(image: Image, settings: Settings) -> tuple[Detector, dict[str, Any]]:
    return tuning.calibrate(image.scene, settings)


def _detect(
    work: Work, kept: Checkpoints, pool: Pool, done: Collection[TileIndex], advance: Advance
) -> Findings:
    return {"repaired": resumable.run(work, kept, pool, done, advance)}


PRODUCTS = {
    Settings.product: RasterProduct(_calibrate, _detect, lazy_layers),
    RegionSettings.product: RasterProduct(
        segmenter.calibrate, partial(labelling.run, label_regions)
    ),
    WaterSettings.product: RasterProduct(calibrate_water, partial(labelling.run, label_water)),
}
"""By the `product` of their settings."""
