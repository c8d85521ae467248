"""The operators as their papers state them, against plain transcriptions."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import saredge
from saredge.detectors.operators.nevatia import Nevatia
from saredge_kernels.imaging.ridges import gather
from saredge_kernels.operators import linking
from tests.scenes import step

NOISY = np.random.default_rng(0).normal(size=(160, 160)) + np.where(np.arange(160) > 71, 4, 0)
INSIDE = np.s_[10:-10, 10:-10]


def assert_thresholds(response, image, among=True, **settings):
    """The edges are the pixels of `among` whose response is over some one threshold."""
    found = saredge.detect(image, **settings).edges.values[INSIDE] == 1
    response = np.where(among, response, 0)[INSIDE]
    assert 5 < found.sum() < found.size / 2
    assert response[found].min() > 0.97 * response[~found].max()


def speckled(surface):
    """Power whose logarithm is the surface. With `looks` given, the threshold is one number."""
    return {"image": np.exp(surface / 2), "units": "intensity", "looks": 4}


def test_sobel_thresholds_the_length_of_its_gradient():
    response = np.hypot(ndimage.sobel(NOISY, 0), ndimage.sobel(NOISY, 1))
    assert_thresholds(response, **speckled(NOISY), method="sobel", scale=0.5, thin=False)


def test_kirsch_thresholds_the_best_of_eight_masks():
    ring = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
    around = [np.roll(NOISY, shift, (0, 1)) for shift in ring]
    response = np.max([8 * sum((around * 2)[k : k + 3]) - 3 * sum(around) for k in range(8)], 0)
    assert_thresholds(response, **speckled(NOISY), method="kirsch", scale=0.5, thin=False)


def test_nevatias_masks_are_ideal_steps_weighted_by_area():
    np.testing.assert_array_equal(Nevatia.masks[0], [[-1, -1, 0, 1, 1]] * 5)
    np.testing.assert_allclose(
        Nevatia.masks[1][:2], [[-1, -1, -1, -0.32, 1], [-1, -1, -0.92, 0.78, 1]], atol=0.011
    )
    responses = [ndimage.correlate(NOISY, m / np.linalg.norm(m)) for m in Nevatia.masks]
    response = np.abs(responses).max(axis=0)
    assert_thresholds(response, **speckled(NOISY), method="nevatia", scale=0.5, thin=False)


def test_ratio_thresholds_the_log_ratios_of_exponential_means():
    image = step((160, 160), db=5)
    weights = np.exp(-abs(np.arange(-6, 7)) / np.sqrt(2))
    after = weights * (np.arange(-6, 7) > 0)

    def ratio(x):
        along = ndimage.correlate1d(x, weights, 0)
        return np.log(ndimage.correlate1d(along, after) / ndimage.correlate1d(along, after[::-1]))

    response = np.hypot(ratio(image), ratio(image.T).T)
    assert_thresholds(response, image, method="ratio", scale=2, thin=False, looks=4)


def test_zero_crossing_wants_a_falling_second_derivative_that_crosses_within_the_pixel():
    y, x = (axis.ravel() for axis in np.mgrid[-2:3, -2:3])
    terms = [x**0, x, y, x * x, x * y, y * y, x**3, x * x * y, x * y * y, y**3]
    windows = sliding_window_view(np.pad(NOISY, 2), (5, 5)).reshape(*NOISY.shape, 25)
    k = np.moveaxis(windows @ np.linalg.pinv(np.array(terms)), 2, 0)
    gx, gy = windows @ x, windows @ y
    size = np.hypot(gx, gy)
    c, s = gx / size, gy / size
    second = 2 * (k[3] * c * c + k[4] * c * s + k[5] * s * s)
    third = 6 * (k[6] * c**3 + k[7] * c * c * s + k[8] * c * s * s + k[9] * s**3)
    crosses = (third < 0) & (abs(second / third) <= 0.9 * np.maximum(abs(c), abs(s)))
    settings = {"method": "zero-crossing", "window": 5, "crossing_radius": 0.9, "thin": False}
    assert_thresholds(size, among=crosses, **speckled(NOISY), **settings)


@pytest.mark.parametrize("turned", [False, True])
def test_linking_follows_agreeing_elements_from_a_strong_one_for_a_bounded_way(turned):
    value, gx, gy = np.zeros((3, 60, 5), np.float32)
    value[:, 1], gx[:, 1] = 3, 1
    value[20, 1] = value[5, 4] = gx[5, 4] = 5
    gx[26, 1], gy[26, 1] = 0.7, 0.7
    if turned:
        value, gx, gy = value.T, gy.T, gx.T
    ridges = gather(value > 0, value, gx, gy, 0 * value)
    kept = np.zeros(value.shape, bool)
    kept[value > 0] = linking.linked_margin(ridges, value.shape[1], 2, 4, True) > 0
    rows, columns = np.nonzero(kept.T if turned else kept)
    assert list(rows) == list(range(21 - linking.REACH, 26)) and set(columns) == {1}
