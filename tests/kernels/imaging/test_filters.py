"""The local kernels against NumPy and SciPy."""

import numpy as np
import pytest
from numba import njit
from scipy import ndimage

from saredge_kernels import elementary
from saredge_kernels.imaging import cubic, filters, halving, noise
from saredge_kernels.imaging.blend import SPACING, Blend, blend_gradients
from saredge_kernels.imaging.ridges import find_ridges

NO_HOLES = np.empty((0, 0), np.uint8)


def image(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def test_elementary_functions_are_as_close_as_they_claim():
    log, exp, turns = elementary.log, elementary.exp, elementary.turns

    @njit
    def apply(x, t, out):
        for k in range(x.size):
            out[0, k], out[1, k] = log(x[k]), exp(t[k])
            out[2, k] = turns(np.sin(t[k]), np.cos(t[k]))

    x, t = np.geomspace(1e-37, 1e37, 999, dtype="f4"), np.linspace(-79, 79, 999, dtype="f4")
    out = np.empty((3, 999))
    apply(x, t, out)
    np.testing.assert_allclose(out[0], np.log(x.astype(float)), rtol=2e-7, atol=2e-7)
    np.testing.assert_allclose(out[1], np.exp(t.astype(float)), rtol=1e-5)
    assert np.abs((out[2] * 360 - np.degrees(t) + 180) % 360 - 180).max() < 0.1


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (23, 40)])
def test_correlate_matches_scipy(shape):
    x, down, across = image(shape), filters.gaussian(2.2), filters.gaussian(0.8)
    taps = np.outer(down, across)
    repeated = ndimage.correlate(x, taps, mode="nearest")
    np.testing.assert_allclose(filters.correlate(x, down, across, False), repeated, atol=1e-5)
    sums, weights = (ndimage.correlate(v, taps, mode="constant") for v in (x, np.ones_like(x)))
    np.testing.assert_allclose(filters.correlate(x, down, across, True), sums / weights, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (23, 40)])
def test_halving_averages_the_valid_pixels(shape):
    x = image(shape)
    x[5:12, 7:19] = np.nan
    sides = (np.rot90([[1, 1, 1], [0, 0, 0], [0, 0, 0]], turn) for turn in range(4))
    rim = np.any([ndimage.correlate(np.isnan(x) * 1, s, mode="nearest") == 3 for s in sides], 0)
    weights = np.pad(np.where(rim, 1 / 16, 1) * ~np.isnan(x), 2, "edge")
    padded, taps = np.pad(x, 2, "edge"), np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 64
    half, holes = halving.halve(x)
    for i, j in np.ndindex(half.shape):
        window = np.s_[2 * i + 1 : 2 * i + 5, 2 * j + 1 : 2 * j + 5]
        weight = taps * weights[window]
        enough = weight.sum() > 0.2
        expected = np.nansum(weight * padded[window]) / weight.sum() if enough else np.nan
        assert half[i, j] == pytest.approx(expected, abs=1e-5, nan_ok=True)
    assert holes == np.isnan(x).any()


def test_the_facet_is_the_least_squares_cubic():
    x = image((9, 9))
    r, c = (axis.ravel() for axis in np.mgrid[-2:3, -2:3])
    terms = [r**0, r, c, r * r, r * c, c * c, r**3, r * r * c, r * c * c, c**3]
    k = np.linalg.lstsq(np.transpose(terms), x[2:7, 2:7].ravel())[0]
    gy, gx = np.linalg.lstsq(np.transpose(terms[:3]), x[2:7, 2:7].ravel())[0][1:]
    sin, cos = np.array([gy, gx]) / np.hypot(gy, gx)
    a = 6 * (k[6] * sin**3 + k[7] * sin**2 * cos + k[8] * sin * cos**2 + k[9] * cos**3)
    b = 2 * (k[3] * sin**2 + k[4] * sin * cos + k[5] * cos**2)
    np.testing.assert_allclose([f[4, 4] for f in cubic.fit(x, 5)], [gx, gy, a, b], rtol=1e-4)


def test_the_blend_follows_its_formula():
    surface, trust = 3 * image((37, 45)), 1 + 0.1 * image((37, 45), 1)
    blend = Blend(
        (0.7, 0.9), filters.gaussian(0.7), filters.gaussian(1.5), 8.0, 0.2, 1.1, (2.0, 3.0)
    )

    def window(x, taps):
        spaced = np.zeros(SPACING * (taps.size - 1) + 1)
        spaced[::SPACING] = taps
        return ndimage.correlate(x, np.outer(spaced, spaced), mode="constant")

    fine = [
        trust * factor * ndimage.correlate1d(surface, [-1, 0, 1], axis, mode="nearest")
        for axis, factor in zip((1, 0), blend.fine, strict=True)
    ]
    calm = 1 / (1 + (window(fine[0] ** 2 + fine[1] ** 2, blend.pooling) / blend.knee) ** 3)
    gx, gy = (
        (blend.base + blend.lift * (1 - calm)) * f + coarse * window(calm * f, blend.wide)
        for f, coarse in zip(fine, blend.coarse, strict=True)
    )
    size = np.empty_like(surface)
    blend_gradients(surface, trust, blend, size)
    np.testing.assert_allclose([trust, surface, size], [gx, gy, np.hypot(gx, gy)], atol=1e-4)


def test_a_blocks_noise_discounts_a_strong_slanted_edge():
    rows, columns = np.mgrid[:64, :64]
    x = image((64, 64)) + np.float32(100) * (rows > columns)
    on_the_edge = np.diag(noise.mean_squares(x, (0, 0), 16, 1, 1, 1 / 48)) / 4
    assert on_the_edge.max() < 4
    assert np.diag(noise.mean_squares(x, (0, 0), 16, 1, 1, 0.0)).min() > 400


def test_pooling_keeps_a_join_sharp_and_fills_gaps():
    blocks = np.ones((9, 12), np.float32)
    blocks[:, 6:] = 8
    expected = blocks.copy()
    blocks[4, 1], blocks[2, 9] = 100, np.nan
    np.testing.assert_array_equal(noise.pool(blocks, 1.0), expected)


@pytest.mark.parametrize("step", [1, 2])
def test_ridges_lie_on_the_crest_to_a_fraction_of_a_pixel(step):
    rows, columns = (np.mgrid[:40, :40].astype(np.float32) + 0.5) * step - 0.5
    nx, ny = np.float32(0.96), np.float32(-0.28)
    crest = np.exp(-((nx * columns + ny * rows - np.float32(12.3)) ** 2) / 18)
    slopes = np.full_like(crest, nx), np.full_like(crest, ny)
    ridges = find_ridges(crest, *slopes, step, (4, 0, 36, 40), NO_HOLES, 0.5)
    assert (np.diff(ridges.starts) == 1).all()
    distance = nx * ridges.columns + ny * np.arange(4, 36) - 12.3
    np.testing.assert_allclose(distance + ridges.offset, 0, atol=0.05)
