"""Scenes with known boundaries, by set: the public ones, and the project's own."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio

import saredge
from saredge.products.evaluation.truth import Matches, match
from saredge.simulation import coast, fields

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


def simulated(seed: int = 2) -> Sets:
    """Two 512×512 scenes of each of six kinds."""
    kinds = {
        "1-look": lambda rng: fields(looks=1, rng=rng),
        "2-look-curved": lambda rng: fields(looks=2, rng=rng, curved=True),
        "4-look-large": lambda rng: fields(looks=4, rng=rng, size=80),
        "8-look-small": lambda rng: fields(looks=8, rng=rng, size=22),
        "4-look-correlated": lambda rng: fields(looks=4, correlation=(0.5, 0.5), rng=rng),
        "coast": lambda rng: coast((512, 512), 4, (0.3, 0.3), rng),
    }
    return {
        name: [draw(np.random.default_rng([seed, kind, k]))[:2] for k in range(2)]
        for kind, (name, draw) in enumerate(kinds.items())
    }


def edges_of(image: np.ndarray, **settings: object) -> np.ndarray:
    """saredge's edges in an intensity image, found on one thread."""
    result = saredge.detect(image, units="intensity", layers="edges", workers=1, **settings)
    return result.edges.values == 1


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
