"""How well the score stands in for F, and how well --tune chooses with it.

    python -m benchmarks.tuning [DATA] [--set method=ratio ...]

Without DATA it runs on simulated scenes.
"""

import time
from argparse import ArgumentParser
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.stats import spearmanr
from skimage.feature import canny

import saredge
from benchmarks.scored import load, print_table, simulated
from saredge import io
from saredge.calibration import calibrate
from saredge.evaluation.truth import Matches, match
from saredge.simulation import fields, speckle
from saredge.tuning import SCALES, SENSITIVITIES


def score(edges, image):
    return saredge.evaluate(edges, image, units="intensity", workers=1).score


def detect(image, **settings):
    return saredge.detect(image, units="intensity", workers=1, **settings)


def spoiled(scenes):
    """The mean score of the truth, and of maps made worse in known ways."""
    rng = np.random.default_rng(0)
    ways = {
        "truth": lambda truth: truth,
        "empty": np.zeros_like,
        "scattered": lambda truth: rng.random(truth.shape) < truth.mean(),
        "thickened": ndimage.binary_dilation,
        "moved 2": lambda truth: np.roll(truth, (2, 2), (0, 1)),
        "moved 3 across": lambda truth: np.roll(truth, 3, 1),
    }
    return {way: np.mean([score(f(t), image) for image, t in scenes]) for way, f in ways.items()}


def agreement(scenes, settings):
    """Spearman's correlation of score and F along three sweeps: the worst scene's."""

    def by_sensitivity(image):
        return (detect(image, **settings, sensitivity=s).edges.values for s in SENSITIVITIES)

    def by_strength(image):
        strength = detect(image, **settings).strength.values
        return (strength >= level for level in np.linspace(0.2, 0.9, 15))

    def by_canny(image):
        levels = np.linspace(0.3, 0.98, 15)
        return (canny(np.log(image), 3, q * q, q, use_quantiles=True) for q in levels)

    def correlation(maps, image, truth):
        return spearmanr([(score(found, image), match(found, truth).f) for found in maps])[0]

    sweeps = {"sensitivity": by_sensitivity, "strength": by_strength, "Canny": by_canny}
    return {
        name: min(correlation(sweep(image), image, truth) for image, truth in scenes)
        for name, sweep in sweeps.items()
    }


def choices(scenes, settings):
    """F by default, tuned, and with each scene's best candidate."""

    def counts(image, truth, **more):
        return match(detect(image, **settings, **more).edges.values, truth)

    def best(image, truth):
        grid = product(SENSITIVITIES, SCALES)
        tried = (counts(image, truth, sensitivity=s, scale=scale) for s, scale in grid)
        return max(tried, key=lambda matches: matches.f)

    ways = {"default": counts, "tuned": lambda *pair: counts(*pair, tune=True), "best": best}
    return {name: sum((way(*pair) for pair in scenes), Matches()).f for name, way in ways.items()}


def false_alarms(settings):
    """The percentage of pure speckle that is marked, at worst."""
    rows = {}
    for looks, correlation in product((1, 4), (0.0, 0.6)):
        images = (speckle((512, 512), looks, (correlation,) * 2, seed) for seed in range(3))
        marked = max((detect(i, **settings, tune=True).edges.values == 1).mean() for i in images)
        rows[f"{looks}-look, correlation {correlation}"] = {"% marked": 100 * marked}
    return rows


def cost(settings):
    """CPU seconds to tune on a scene repeated to ever larger mosaics."""
    image, rows = fields((1024, 1024), rng=0).image, {}
    chosen = saredge.Settings(**settings, tune=True, units="intensity")
    for side in 1024, 16_384, 204_800:
        scene = io.open_image(_Repeated(image, (side, side)), chosen).scene
        start = time.process_time()
        calibrate(scene, chosen)
        rows[f"{side:,}²"] = {"seconds": time.process_time() - start}
    return rows


class _Repeated:
    """An image repeated to any shape, in no memory."""

    ndim = 2

    def __init__(self, image, shape):
        self.image, self.shape, self.dtype = image, shape, image.dtype

    def __getitem__(self, window):
        axes = zip(window, self.shape, self.image.shape, strict=True)
        return self.image[np.ix_(*(np.arange(*part.indices(n)) % m for part, n, m in axes))]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="the folder of public rasters")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    sets = load(arguments.data) if arguments.data else simulated()
    settings = dict(pair.split("=") for pair in arguments.set)
    print_table("score", {name: spoiled(scenes) for name, scenes in sets.items()})
    for title, measure in ("rank correlation", agreement), ("F", choices):
        rows = {name: measure(scenes, settings) for name, scenes in sets.items()}
        keys = next(iter(rows.values()))
        rows["mean"] = {key: np.mean([row[key] for row in rows.values()]) for key in keys}
        print_table(title, rows)
    print_table("pure speckle", false_alarms(settings))
    print_table("mosaic", cost(settings), 2)


if __name__ == "__main__":
    main()
