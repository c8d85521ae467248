"""The public scenes with known boundaries, by set."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio

from saredge.evaluation.truth import Matches, match

Sets = dict[str, list[tuple[np.ndarray, np.ndarray]]]
"""For each set, its scenes as (float32 intensity, boolean truth)."""

SETS = ("1-look", "1-look-curved", "4-look", "4-look-small", "4-look-correlated", "flevoland")


def load(data: str | Path) -> Sets:
    """Read the `scored` folder inside the folder of public rasters."""
    sets: Sets = {name: [] for name in SETS}
    for truth in sorted(Path(data, "scored").glob("*.truth.tif")):
        scene = truth.name.removesuffix(".truth.tif")
        pair = _read(truth.with_name(f"{scene}.tif")), _read(truth) > 0
        sets[scene.removesuffix("-a").removesuffix("-b")].append(pair)
    if not all(sets.values()):
        raise SystemExit(f"{data} does not hold the scored scenes")
    return sets


def f_by_set(find: Callable[[np.ndarray], np.ndarray], sets: Sets) -> dict[str, float]:
    """F of `find(image) -> edges` on each set, and the mean over the sets."""
    scores = {
        name: sum((match(find(image), truth) for image, truth in scenes), Matches()).f
        for name, scenes in sets.items()
    }
    return scores | {"mean": float(np.mean(list(scores.values())))}


def _read(path: Path) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"), rasterio.open(path) as raster:
        return raster.read(1)
