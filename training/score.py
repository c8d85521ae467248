"""Fit the constants of the evaluator's `score` on simulated scenes.

    python -m training.score

It takes about two minutes on one core, and needs scikit-image.
"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from skimage.feature import canny

import saredge
from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.inputs.image import open_image
from saredge.products.evaluation import score
from saredge.products.evaluation.reference import LEAST_ODDS, Reference
from saredge.settings.evaluation import BORDER, TOLERANCE
from saredge.simulation import fields, speckle
from saredge_kernels.contours.skeleton import thinned
from saredge_kernels.evaluation.matching import Matching
from saredge_kernels.imaging.filters import mark_nodata
from training.simulation.draws import between, chance
from training.simulation.survey import varied_scene

SHAPE = (256, 256)
MAPS = 16
"""Edge maps of each scene."""
SHARE = 0.06
"""Of each map's pixels, the share that is kept."""
UNITS = 24
LEANING = 0.15
"""Added to the log odds. On simulated fields, a doubtful pixel adds to F more often than those of
all the scenes have a match, and this raised the rank correlation along a sweep by 0.02."""
OWN_ODDS = 12
"""The feature that holds the learned evidence's log odds at the pixel itself."""
METHODS = (
    [{"evidence": "learned"}] * 6
    + [{"evidence": "facet"}] * 3
    + [{"evidence": "facet", "context": False}]
    + [{"method": name} for name in ("relaxation", "ratio", "sobel", "zero-crossing", "nevatia")]
)


def draw_scene(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """An image and its truth: fields, a cluttered landscape, or speckle alone."""
    if chance(0.4, rng):
        scene = varied_scene(SHAPE, rng)
        return scene.image, thinned(scene.distance < 0.75) & (scene.image == scene.image)
    looks = rng.choice([1, 1, 2, 4, 4, 8, 30])
    correlation = (rng.uniform(0.2, 0.8),) * 2 if chance(0.35, rng) else (0.0, 0.0)
    if chance(0.1, rng):
        return speckle(SHAPE, looks, correlation, rng), np.zeros(SHAPE, bool)
    layout = {"size": between(16, 100, rng), "curved": chance(0.4, rng)}
    contrast = (1, 7) if chance(0.8, rng) else (2, 12)
    return fields(SHAPE, looks, correlation, rng, contrast=contrast, **layout)[:2]


def draw_maps(image: np.ndarray, truth: np.ndarray, rng: Generator) -> Iterator[np.ndarray]:
    """Good and bad edge maps, from many detectors and from spoiling the truth."""
    yield np.roll(truth, rng.integers(-5, 6, 2), (0, 1)) if chance(0.7, rng) else truth
    yield rng.random(SHAPE) < 0.005
    logs = np.log(np.fmax(np.nan_to_num(image, nan=np.nanmedian(image)), 1e-3 * np.nanmean(image)))
    for _ in range(3):
        high = rng.uniform(0.55, 0.98)
        yield canny(logs, between(1.2, 6, rng), high**2, high, use_quantiles=True)
    for _ in range(MAPS - 5):
        method = METHODS[rng.integers(len(METHODS))]
        usual, span = (0.85, 16) if method.get("evidence") == "learned" else (0.35, 5)
        scale = None if chance(usual, rng) else between(1.3, 8, rng)
        settings = {"scale": scale, "sensitivity": between(1 / span, span, rng), "layers": "edges"}
        yield saredge.detect(image, units="intensity", **method, **settings).edges.values == 1


def examples(rng: Generator) -> np.ndarray:
    """One scene's rows of features, each followed by whether its pixel has a match."""
    image, truth = draw_scene(rng)
    scene, box = open_image(image, saredge.Settings(units="intensity")).scene, Box.whole(SHAPE)
    tile = scene.tile(box, 0)
    view, missing = Reference.measure(Samples(scene)).view(tile, box), mark_nodata(tile.bands[0])
    rows, inner = [], np.zeros(SHAPE, bool)
    inner[score.scored_part(box, SHAPE, BORDER).slices] = True
    for found in draw_maps(image, truth, rng):
        pixels, table = score.features(found.view(np.uint8) | missing, box, view)
        matching = Matching(thinned(truth), TOLERANCE)
        matching.add(thinned(found & (missing == 0)))
        # The doubtful candidates are few, and decide which sensitivity scores best.
        doubtful = (table[:, OWN_ODDS] > LEAST_ODDS) & (table[:, OWN_ODDS] < 1)
        share = min(SHARE, 250 / max(len(table), 1)) * np.where(doubtful, 6, 1)
        kept = (rng.random(len(table)) < share) & inner[pixels]
        rows.append(np.column_stack([table, matching.paired()[pixels]])[kept])
    return np.concatenate(rows)


def fit_network(
    table: np.ndarray, target: np.ndarray, rng: Generator, steps: int = 40_000
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise the cross-entropy by Adam, on standardised features."""
    mean, spread = table.mean(0), table.std(0)
    inputs = np.column_stack([(table - mean) / spread, np.ones(len(table))])
    weights = hidden, output = rng.normal(0, 0.2, (inputs.shape[1], UNITS)), np.zeros(UNITS + 1)
    moments = [np.zeros((2, *layer.shape)) for layer in weights]
    for step in range(steps):
        batch = rng.integers(len(inputs), size=512)
        units = np.column_stack([np.maximum(inputs[batch] @ hidden, 0), np.ones(len(batch))])
        error = (1 / (1 + np.exp(-units @ output)) - target[batch]) / len(batch)
        back = (np.outer(error, output) * (units > 0))[:, :-1]
        slopes = inputs[batch].T @ back, units.T @ error
        for layer, slope, (first, second) in zip(weights, slopes, moments, strict=True):
            slope += 1e-4 * layer
            first += 0.1 * (slope - first)
            second += 0.01 * (slope**2 - second)
            layer -= 0.01 * (1 - step / steps) * first / (np.sqrt(second) + 1e-8)
    scaled = hidden[:-1] / spread[:, None]
    return np.vstack([scaled, hidden[-1] - mean @ scaled]), output


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=400)
    scenes = range(parser.parse_args().scenes)
    table = np.concatenate([examples(np.random.default_rng([1, k])) for k in scenes])
    fitted = score.ScoreModel(*fit_network(table[:, :-1], table[:, -1], np.random.default_rng(0)))
    fitted.output[-1] += LEANING
    stored = {name: values.round(4).tolist() for name, values in fitted._asdict().items()}
    score.WEIGHTS.write_text(json.dumps(stored).replace("], ", "],\n") + "\n")
    print(f"fitted on {len(table):,} pixels: {score.WEIGHTS}")


if __name__ == "__main__":
    main()
