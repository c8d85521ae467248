"""Water that processing left negative, floored or clipped, and gaps of zeros between frames."""

import numpy as np
import pytest
from scipy import ndimage

import saredge
from saredge.core.geometry import Tiling
from tests.inputs.files import decoded, open_image
from tests.scenes import flat

SHAPE = (384, 384)
ROWS, COLUMNS = np.indices(SHAPE)
INLAND = COLUMNS - 190 - 25 * np.sin(ROWS / 40)
SEA, NOISE = INLAND < 0, 10**-2.2


def denoised(under, looks):
    power = np.where(SEA, NOISE * 10 ** (-under / 10), 0.1)
    return ((power + NOISE) * flat(SHAPE, looks) - NOISE).astype(np.float32)


def clipped(looks):
    decibels = 10 * np.log10(flat(SHAPE, looks)) + np.where(SEA, -24, -9)
    return np.maximum(0, decibels / 20 + 1).astype(np.float32)


def assert_only_the_shore(image):
    found = saredge.detect(image).edges.values
    assert (found[SEA] == 255).mean() < 0.001
    assert ((found == 1) & (abs(INLAND) < 3)).any(axis=1).mean() > 0.98
    assert (found[INLAND < -5] == 1).mean() <= 0.001
    assert (found[INLAND > 5] == 1).mean() <= 0.001


@pytest.mark.parametrize("least", [-np.inf, 1e-7, 0])
@pytest.mark.parametrize(("under", "looks"), [(5, 4), (10, 4), (10, 1)])
def test_denoised_water_is_valid_and_quiet_and_has_its_whole_shore(under, looks, least):
    image = denoised(under, looks)
    assert (image[SEA] < 0).mean() > 0.3
    assert_only_the_shore(np.maximum(image, np.float32(least)))


def test_floored_water_in_decibels_is_the_same():
    assert_only_the_shore(10 * np.log10(np.maximum(denoised(7, 4), np.float32(1e-7))))


@pytest.mark.parametrize("fill", [-1, -9999, np.nan, 0])
def test_a_fill_in_denoised_water_stays_nodata(fill):
    wedge = ROWS + 0.6 * COLUMNS < 150
    image = np.where(wedge, np.float32(fill), denoised(7, 4))
    missing = np.isnan(decoded(image)[0])
    assert missing[wedge].all()
    assert missing[SEA & ~wedge].mean() < 0.001


@pytest.mark.parametrize("looks", [1, 4, 5])
def test_a_sea_of_clipped_decibels_has_its_whole_coast(looks):
    image = clipped(looks)
    assert (image[SEA] == 0).mean() > 0.9
    assert_only_the_shore(image)


@pytest.mark.parametrize("image", [denoised(7, 4), np.maximum(denoised(7, 4), 1e-7), clipped(4)])
def test_dark_water_decodes_alike_in_any_tile(image):
    image = np.where(ROWS + 0.6 * COLUMNS < 150, 0, image)
    whole, scene = decoded(image)[0], open_image(image).scene
    for core in Tiling(scene.shape, 47):
        tile = scene.tile(core, 0)
        assert np.array_equal(tile.bands[0][tile.inner.slices], whole[core.slices], equal_nan=True)


FORMS = {
    "amplitude bytes": lambda power: (60 * np.sqrt(power)).astype(np.uint8),
    "stretched dB": lambda power: np.clip(140 + 200 * np.log10(power), 0, 255).astype(np.uint8),
    "uint16": lambda power: (200 * np.sqrt(power)).astype(np.uint16),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("width", "degrees"), [(2, 0), (2, 78), (3, 45), (7, 12), (16, 90)])
def test_a_gap_of_zeros_between_frames_is_nodata_and_no_edge(form, width, degrees):
    angle = np.radians(degrees)
    across = (COLUMNS - 190.5) * np.cos(angle) + (ROWS - 190.5) * np.sin(angle)
    gap = (across > 0) & (across < width)
    image = np.where(gap, 0, FORMS[form](flat(SHAPE)))
    image[20, 20] = 0
    found = saredge.detect(image).edges.values
    assert (found[gap] == 255).all()
    assert (found[~gap] == 255).mean() < 0.001
    assert np.count_nonzero(found[ndimage.binary_dilation(gap, iterations=6)] == 1) < 0.05 * 2 * 384
