"""Writes a small STAC catalogue of simulated backscatter: a lake that rises among fields.

python examples/simulated_catalogue.py FOLDER
"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pystac
import rasterio
import shapely
from pystac.extensions.projection import ProjectionExtension
from rasterio.transform import Affine, array_bounds
from rasterio.warp import transform_bounds

from saredge.simulation import fields, speckle

SHAPE, CRS, TRANSFORM = (256, 256), "EPSG:32631", Affine(10, 0, 500_000, 0, -10, 5_800_000)
RADII = (40, 55, 70)
"""The lake's radius on each date, in pixels."""
LEVELS = {"vv": (0.12, 0.004), "vh": (0.03, 0.0015)}
"""The mean power of land and of water."""


def write_item(folder: Path, number: int, land: np.ndarray) -> pystac.Item:
    moment = datetime(2024, 3, 1, 5, 50, tzinfo=UTC) + timedelta(days=12 * number)
    bounds = transform_bounds(CRS, "EPSG:4326", *array_bounds(*SHAPE, TRANSFORM))
    outline = shapely.box(*bounds).__geo_interface__
    item = pystac.Item(f"{moment:%Y%m%d}", outline, list(bounds), moment, {})
    ProjectionExtension.ext(item, add_if_missing=True).apply(
        code=CRS, shape=list(SHAPE), transform=list(TRANSFORM)[:6]
    )
    rows, columns = np.indices(SHAPE)
    lake, rng = np.hypot(rows - 150, columns - 100) < RADII[number], np.random.default_rng(number)
    form = {"height": SHAPE[0], "width": SHAPE[1], "crs": CRS, "transform": TRANSFORM}
    for name, (dry, wet) in LEVELS.items():
        path = folder / f"{item.id}-{name}.tif"
        with rasterio.open(path, "w", count=1, dtype="float32", nodata=0, **form) as file:
            file.write(np.where(lake, wet, dry * land) * speckle(SHAPE, 4, rng=rng), 1)
        item.add_asset(
            name, pystac.Asset(str(path), media_type=pystac.MediaType.GEOTIFF, roles=["data"])
        )
    return item


folder = Path(sys.argv[1]).absolute()
folder.mkdir(parents=True, exist_ok=True)
clean = fields(SHAPE, rng=0).clean
land = np.sqrt(clean / np.median(clean))
catalogue = pystac.Catalog("lake", "Simulated backscatter of a rising lake")
catalogue.add_items(write_item(folder, number, land) for number in range(len(RADII)))
catalogue.normalize_and_save(str(folder), pystac.CatalogType.SELF_CONTAINED)
