"""The peer to beat: scikit-image's Canny on log intensity, tuned with the truth in hand."""

from functools import cache, partial
from itertools import product

import numpy as np
from skimage.feature import canny

from harness.scored import f_by_set

MOVES = [move for move in product((-1, 0, 1), repeat=3) if sum(map(abs, move)) <= 2]


def canny_f(scenes, setting):
    """Canny's F. A setting counts steps of 6% in its scale, and in its high and low thresholds."""
    sigma, high, low = np.array([3, 0.4, 0.65]) * 1.06 ** np.array(setting)
    high *= 3 / sigma  # a step's gradient falls with the scale
    find = partial(canny, sigma=sigma, low_threshold=min(low, 1) * high, high_threshold=high)
    return f_by_set(lambda image: find(np.log(image)), {"set": scenes})["mean"]


def tune_canny(scenes):
    """The setting with Canny's best F on the scenes, by hill climbing."""
    f, here = cache(partial(canny_f, scenes)), (0, 0, 0)
    for stride in 3, 1:
        while f(best := max((tuple(stride * np.array(m) + here) for m in MOVES), key=f)) > f(here):
            here = best
    return tuple(map(int, here))
