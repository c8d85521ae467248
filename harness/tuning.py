"""How well the score stands in for F, and how well --tune chooses with it."""

from functools import partial
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.stats import spearmanr
from skimage.feature import canny

import saredge
from harness.scored import edges_of
from saredge.products.edges.tuning import SCALES, SENSITIVITIES
from saredge.products.evaluation.truth import Matches, match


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
