"""The learned evidence on images with holes, and on mosaics."""

import numpy as np
import pytest
from scipy import ndimage

import saredge
from tests.scenes import flat, step

ROWS, COLUMNS = np.mgrid[:256, :256]
WEDGE = ROWS > 100 + 0.5 * COLUMNS


def codes_of(image, **settings):
    return saredge.detect(image, evidence="learned", **settings).edges.values


@pytest.mark.parametrize("scale", [None, 10])
@pytest.mark.parametrize(
    "image",
    [flat((1, 1)), flat((1, 100)), flat((2, 5)), np.full((40, 50), 3.0), np.full((9, 9), np.nan)],
    ids=["1x1", "1x100", "2x5", "constant", "empty"],
)
def test_tiny_constant_and_empty_images_have_no_edges(image, scale):
    assert np.array_equal(codes_of(image, scale=scale), 255 * np.isnan(image))


def test_scattered_bad_pixels_are_the_only_nodata_and_have_no_rings():
    image, draws = step(), np.random.default_rng(0).random((256, 256))
    image[draws < 0.01], image[draws > 0.99], image[64, 64] = np.nan, -1, np.inf
    codes = codes_of(image, tile=64, units="intensity")
    assert np.array_equal(codes == 255, ~np.isfinite(image) | (image < 0))
    assert (codes[:, 126:130] == 1).any(axis=1).mean() > 0.95
    assert not (np.delete(codes, np.s_[124:132], axis=1) == 1).any()


@pytest.mark.parametrize("fill", [np.nan, 0, -9999, -np.inf])
def test_a_wedge_has_no_edge(fill):
    codes = codes_of(np.where(WEDGE, fill, flat()), units="intensity")
    assert np.array_equal(codes, 255 * WEDGE)


@pytest.mark.parametrize("slant", [0.25, 0.5, 1, -1, 2])
@pytest.mark.parametrize("side", [1, -1])
def test_nor_has_one_of_any_slant_in_single_look_speckle(side, slant):
    wedge = side * (ROWS - 128 - slant * (COLUMNS - 128)) > 0
    assert (codes_of(np.where(wedge, np.nan, flat(looks=1))) == 1).sum() < 10


def test_a_ragged_zero_fringe_has_no_edge():
    fringe = np.random.default_rng(0).integers(5, 21, (256, 1)) > COLUMNS
    codes = codes_of(np.where(fringe, 0, flat()))
    assert not (codes == 1).any()
    assert (codes[:, :5] == 255).all()


def test_a_mosaic_may_mix_looks():
    image = np.vstack([flat((256, 512), 1), flat((256, 512), 8)])
    halves = np.s_[:240], np.s_[272:]
    quiet = codes_of(image)
    assert all(quiet[half].mean() <= 0.001 for half in halves)
    image[:, 256:] *= 4
    found = codes_of(image)[:, 253:259].any(axis=1)
    assert all(found[half].mean() > 0.95 for half in halves)


@pytest.mark.parametrize("slant", [0, 0.2, 1])
@pytest.mark.parametrize("column", [100, 101])
def test_a_rim_that_resampling_mixed_with_the_fill_is_no_edge(column, slant):
    share = np.clip(column + 0.2 + slant * (ROWS - 128) - COLUMNS, 0, 1)
    assert not (codes_of(np.where(share > 0, share * flat(looks=50), np.nan)) == 1).any()


@pytest.mark.parametrize(
    "lost",
    [ROWS % 3 == 0, np.random.default_rng(0).random((256, 256)) < 0.33],
    ids=["rows", "pixels"],
)
def test_a_step_is_found_with_a_third_of_the_pixels_lost(lost):
    found = codes_of(np.where(lost, np.nan, step())) == 1
    assert found[:, 125:131].any(axis=1).mean() > 0.55
    assert found[:, :120].mean() < 0.001


def test_a_band_fills_anothers_hole_without_a_seam():
    codes = codes_of([np.where(WEDGE, np.nan, step()), 5 * step(seed=1)])
    assert (codes[:, 126:130] == 1).any(axis=1).all()
    assert not np.delete(codes, np.s_[124:132], axis=1).any()


def test_the_rim_of_a_sentinel_1_scene_is_no_edge(data):
    codes = codes_of(data / "sar" / "s1-grd-gcps.tif")
    depth = ndimage.distance_transform_cdt(codes != 255)
    assert (codes[(depth > 0) & (depth <= 3)] == 1).mean() < 0.02
