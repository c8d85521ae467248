"""A pixel's bits never depend on whether a loop reaches it in a vector or alone."""

import numpy as np
import pytest

from saredge_kernels.imaging import filters, fusion, halving
from saredge_kernels.imaging.blend import Blend, blend_gradients
from saredge_kernels.imaging.ridges import find_ridges
from saredge_kernels.relaxation import steps

TAPS = filters.gaussian(1.5)


def recentred(a, b, c):
    halving.recentre(a)
    return a


def smoothed(a, b, c):
    return filters.correlate(a, TAPS, TAPS, True)


def blended(a, b, c):
    blend_gradients(a, b, Blend((0.7, 0.9), TAPS, TAPS, 8.0, 0.2, 1.1, (2.0, 3.0)), c)
    return a, b, c


def fused(a, b, c):
    sums = np.zeros((fusion.PLANES, *a.shape), np.float32)
    fusion.add_band(sums, abs(a), b, c)
    fusion.add_band(sums, abs(b), c, a)
    fusion.fuse(sums, 0.8)
    return sums


def ridges(a, b, c):
    rows, columns = 2 * np.array(a.shape)
    found = find_ridges(abs(a), b, c, 2, (0, 0, rows, columns), np.empty((0, 0), np.uint8), 0.0)
    out = np.zeros((4, rows, columns), np.float32)
    out[:, np.repeat(np.arange(rows), np.diff(found.starts)), found.columns] = found[2:]
    return out


@pytest.mark.parametrize(
    "stage", [recentred, smoothed, blended, fused, ridges, steps.differentiate]
)
def test_the_last_columns_do_not_depend_on_the_width(stage):
    planes = np.random.default_rng(0).standard_normal((3, 20, 200), np.float32)
    results = [np.array(stage(*planes[..., left:].copy()))[..., -100:] for left in range(65)]
    for result in results[1:]:
        np.testing.assert_array_equal(result, results[0])
