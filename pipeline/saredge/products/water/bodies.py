"""Water regions dissolved into bodies, with their area."""

from typing import Any, cast

import numpy as np

from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.geo.transforms import pixel_areas
from saredge.inputs.image import Image
from saredge.products.regions.graph import RegionGraph
from saredge.products.regions.merging import FRAGMENTS, Labelling, merged_by_odds, rounds
from saredge.products.regions.segmenter import Segmenter, calibrate
from saredge.products.water.classify import classify
from saredge.settings.regions import WaterSettings
from saredge_kernels.arrays import Flags, Ints

_SPECKS = rounds(FRAGMENTS, 6, 6, 6)
"""Water keeps far weaker borders than regions do: a needless one merely dissolves."""


def calibrate_water(image: Image, settings: WaterSettings) -> tuple[Segmenter, dict[str, Any]]:
    """The segmenter for an image, which must be of backscatter."""
    if image.scene.linear:
        raise InputError(
            "water is told by its backscatter, but the values seem to be linear (signed, and "
            "unlike dB): give --units if they are db, intensity or amplitude"
        )
    return calibrate(image, settings)


def label_water(regions: RegionGraph, segmenter: Segmenter) -> Labelling:
    """Flag the water, and number its bodies in raster order. Land has the number 0."""
    settings = cast(WaterSettings, segmenter.settings)
    regions, places = merged_by_odds(regions, segmenter, *_SPECKS)
    if (threshold := settings.threshold) is None:
        wet, threshold = classify(regions, 2.0**segmenter.evidence.halvings, settings.sensitivity)
    else:
        wet = regions.mean_db < threshold
    for kind in (True, False):  # ponds go before islands, so that a pond on an islet goes with it
        bodies, owners = _dissolved(regions, wet)
        bordered = np.bincount(bodies.pairs.ravel(), minlength=len(bodies)) > 0
        small = (bodies.area < settings.min_area) & (kind | bordered)  # amid nodata is no island
        wet = np.where(small[owners] & (wet == kind), not kind, wet)
    bodies, owners = _dissolved(regions, wet)
    is_water = np.bincount(owners, wet, len(bodies)) > 0
    values = {
        "water": is_water,
        "region": np.cumsum(is_water) * is_water,
        "mean_db": np.where(is_water, bodies.mean_db, np.nan),
    }
    findings = _findings(regions, wet, segmenter.grid, threshold, int(is_water.sum()))
    return Labelling({name: table[owners[places]] for name, table in values.items()}, findings)


def _dissolved(regions: RegionGraph, wet: Flags) -> tuple[RegionGraph, Ints]:
    """The graph of the connected bodies of water and of land, and each region's body."""
    one, other = wet[regions.pairs].T
    owners = regions.owners_across(regions.pairs[one == other])
    return regions.contracted(owners), owners


def _findings(
    regions: RegionGraph, wet: Flags, grid: Grid, threshold: float | None, count: int
) -> dict[str, object]:
    pixels, areas = int(regions.area[wet].sum()), pixel_areas(grid, regions.centroid[wet])
    area = None if areas is None else float(np.sum(areas * regions.area[wet]))
    share = f"{pixels / max(regions.area.sum(), 1):.1%} of valid"
    extent = f"{pixels} pixels" if area is None else f"{area / 1e6:.6g} km²"
    limit = "none was found" if threshold is None else f"{threshold:.1f} dB"
    bodies = f"{count} {'body' if count == 1 else 'bodies'}"
    water = {"pixels": pixels, "area": area, "bodies": count, "threshold_db": threshold}
    return {
        "water": water,
        "text": [f"water: {extent} ({share}) in {bodies}", f"threshold: {limit}"],
    }
