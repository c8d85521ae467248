"""How well the score stands in for F, and how well --tune chooses with it.

    python -m benchmarks.tuning [DATA] [--quick] [--set method=ratio ...]

Without DATA it runs on simulated scenes.
"""

import time
from argparse import ArgumentParser
from functools import partial
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.stats import spearmanr
from skimage.feature import canny

import saredge
from benchmarks.scored import edges_of, load, print_table, simulated
from saredge.inputs.image import open_image
from saredge.products.edges.calibration import calibrate
from saredge.products.edges.tuning import SCALES, SENSITIVITIES
from saredge.products.evaluation.truth import Matches, match
from saredge.simulation import fields, speckle
from training.simulation.survey import varied_scene


def score(edges, image):
    return saredge.evaluate(edges, image, units="intensity", workers=1).score


def spoiled(scenes):
    """The mean score of the truth, and of maps made worse in known ways."""
    rng = np.random.default_rng(0)
    ways = {
        "truth": lambda truth: truth,
        "empty": np.zeros_like,
        "scattered": lambda truth: rng.random(truth.shape) < truth.mean(),
        "thickened": ndimage.binary_dilation,
        "moved 2, 2": lambda truth: np.roll(truth, (2, 2), (0, 1)),
        "moved 0, 3": lambda truth: np.roll(truth, 3, 1),
    }
    return {way: np.mean([score(f(t), image) for image, t in scenes]) for way, f in ways.items()}


def by_sensitivity(image, values=SENSITIVITIES[::2], **settings):
    return (edges_of(image, **settings, sensitivity=value) for value in values)


def by_strength(image, **settings):
    strength = saredge.detect(image, units="intensity", workers=1, **settings).strength.values
    return (strength >= level for level in np.linspace(0.05, 0.95, 19))


def by_canny(image):
    levels = np.linspace(0.3, 0.98, 15)
    return (canny(np.log(image), 3, q * q, q, use_quantiles=True) for q in levels)


def correlation(sweep, scenes):
    """Spearman's correlation, along a sweep, of the scenes' mean score with their F."""
    images, truths = zip(*scenes, strict=True)
    points = [
        (np.mean([*map(score, maps, images)]), sum(map(match, maps, truths), Matches()).f)
        for maps in zip(*map(sweep, images), strict=True)
    ]
    return spearmanr(points)[0]


def agreement(scenes, settings):
    sweeps = {
        "sensitivity 1/16 to 16": partial(by_sensitivity, **settings),
        "1/4 to 4": partial(by_sensitivity, values=SENSITIVITIES[8:25:2], **settings),
        "strength": partial(by_strength, **settings),
        "Canny's thresholds": by_canny,
    }
    return {name: correlation(sweep, scenes) for name, sweep in sweeps.items()}


def choices(scenes, settings, stride):
    """F by default, tuned, and with each scene's best candidate."""

    def counts(image, truth, **more):
        return match(edges_of(image, **settings, **more), truth)

    def best(image, truth):
        grid = product(SENSITIVITIES[::stride], SCALES)
        tried = (counts(image, truth, sensitivity=s, scale=scale) for s, scale in grid)
        return max(tried, key=lambda matches: matches.f)

    ways = {"default": counts, "tuned": partial(counts, tune=True), "best": best}
    return {name: sum((way(*pair) for pair in scenes), Matches()).f for name, way in ways.items()}


def cluttered(settings):
    """Mean F on landscapes with texture, hedges and point targets, which are no edges."""
    scenes = (varied_scene((256, 256), np.random.default_rng([11, k])) for k in range(60))
    pairs = [(each.image, (each.distance < 0.75) & (each.image == each.image)) for each in scenes]
    f = [
        [match(edges_of(image, **settings, tune=on), truth).f for on in (False, True)]
        for image, truth in pairs
        if truth.sum() > 300
    ]
    return {"mean": dict(zip(("default", "tuned"), np.mean(f, 0), strict=True))}


def false_alarms(settings):
    """The percentage of pure speckle that is marked: the worst of three scenes."""

    def marked(looks, rho):
        images = (speckle((side, side), looks, (rho, rho), side) for side in (128, 300, 512))
        return 100 * max(edges_of(image, **settings, tune=True).mean() for image in images)

    return {
        f"{looks}-look": {f"correlation {rho}": marked(looks, rho) for rho in (0, 0.5, 0.85)}
        for looks in (1, 4, 30)
    }


def cost(settings):
    """What it takes to tune on a scene repeated to ever larger mosaics."""
    image, rows = fields((1024, 1024), rng=0).image, {}
    chosen = saredge.Settings(**settings, tune=True, units="intensity")
    for side in 1024, 16_384, 204_800:
        mosaic = Repeated(image, (side, side))
        scene = open_image(mosaic, chosen).scene
        start = time.process_time()
        calibrate(scene, chosen)
        seconds = time.process_time() - start
        rows[f"{side:,}²"] = {"CPU seconds": seconds, "Mpx read": mosaic.read / 1e6}
    return rows


class Repeated:
    """An image repeated to any shape, in no memory. It counts the pixels that are read."""

    ndim = 2

    def __init__(self, image, shape):
        self.image, self.shape, self.dtype, self.read = image, shape, image.dtype, 0

    def __getitem__(self, window):
        axes = zip(window, self.shape, self.image.shape, strict=True)
        pixels = self.image[np.ix_(*(np.arange(*part.indices(n)) % m for part, n, m in axes))]
        self.read += pixels.size
        return pixels


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="the folder of public rasters")
    parser.add_argument("--quick", action="store_true", help="one scene a set, and a coarser grid")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    sets = load(arguments.data) if arguments.data else simulated()
    settings = dict(pair.split("=") for pair in arguments.set)
    measures = {
        "score": spoiled,
        "rank correlation": partial(agreement, settings=settings),
        "F": partial(choices, settings=settings, stride=4 if arguments.quick else 1),
    }
    for title, measure in measures.items():
        rows = {name: measure(each[:1] if arguments.quick else each) for name, each in sets.items()}
        keys = next(iter(rows.values()))
        rows["mean"] = {key: np.mean([row[key] for row in rows.values()]) for key in keys}
        print_table(title, rows)
    print_table("F in clutter", cluttered(settings))
    print_table("% of speckle marked", false_alarms(settings))
    print_table("mosaic", cost(settings), 2)


if __name__ == "__main__":
    main()
