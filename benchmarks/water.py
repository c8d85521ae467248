"""Edges against the published water masks of real scenes.

python -m benchmarks.water DATA
"""

import warnings
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from scipy import ndimage
from skimage.morphology import skeletonize
from skimage.segmentation import find_boundaries

import saredge
from benchmarks.scored import print_table

WATER, LAND, UNLABELLED = 1, 0, 255


class Shore(NamedTuple):
    """A scene and its water mask."""

    path: Path
    mask: np.ndarray
    tolerance: int
    """How many pixels an edge may lie from the mask's outline."""


def load(data: str | Path) -> Iterator[Shore]:
    """Read the `water` folder inside the folder of public rasters."""
    for truth in sorted(Path(data, "water").glob("*.truth.tif")):
        with warnings.catch_warnings(action="ignore"), rasterio.open(truth) as raster:
            mask = raster.read(1)
        path = truth.with_name(truth.name.replace(".truth", ""))
        yield Shore(path, mask, 8 if path.name.startswith("kompsat") else 3)


def score(edges: np.ndarray, shore: Shore) -> dict[str, float]:
    """Edge F, and the percentage of open water (over twice the tolerance from land) marked.

    Edges on land away from the shore may be real, so they do not count.
    """
    water, counted = shore.mask == WATER, _distance(shore.mask == UNLABELLED) > 3
    outline = skeletonize(find_boundaries(water)) & counted
    near = _distance(outline) <= shore.tolerance
    precision = near[edges & counted & (water | near)].mean()
    recall = (_distance(edges & counted)[outline] <= shore.tolerance).mean()
    open_water = water & counted & (_distance(shore.mask == LAND) > 2 * shore.tolerance)
    return {
        "edge F": 2 * precision * recall / (precision + recall),
        "precision": precision,
        "recall": recall,
        "open water, %": 100 * edges[open_water].mean(),
    }


def _distance(flags: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~flags) if flags.any() else np.full(flags.shape, np.inf)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    shores = list(load(parser.parse_args().data))
    for evidence in "learned", "facet":
        rows = {}
        for shore in shores:
            result = saredge.detect(shore.path, evidence=evidence, layers="edges")
            rows[shore.path.stem] = score(result.edges.values == 1, shore)
        columns = next(iter(rows.values()))
        rows["mean"] = {key: np.mean([row[key] for row in rows.values()]) for key in columns}
        print_table(evidence, rows)


if __name__ == "__main__":
    main()
