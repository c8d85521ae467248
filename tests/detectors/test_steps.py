"""The step that is measured at each edge pixel: the `contrast` layer, and the exact place."""

from typing import get_args

import dask.array as da
import numpy as np
import pytest
import rasterio

import saredge
from saredge.outputs.status import status
from saredge.settings.method import Method
from saredge.simulation import fields
from tests.scenes import flat, step

ROWS, COLUMNS = np.mgrid[:256, :256] - 127.5


def slanted(db, degrees, shift=0.0):
    """A straight step, each of whose pixels has about the mean power of its area."""
    angle = np.radians(degrees)
    across = COLUMNS * np.cos(angle) - ROWS * np.sin(angle) - shift
    return 1 + (10 ** (db / 10) - 1) * np.clip(across + 0.5, 0, 1), across


def contrast_on(result, near):
    return float(np.nanmean(result.contrast.values[near]))


@pytest.mark.parametrize("db", [3, 6, 12, -6])
@pytest.mark.parametrize("degrees", [0, 30, 135])
def test_contrast_is_the_step_in_decibels(db, degrees):
    power, across = slanted(db, degrees)
    result = saredge.detect(power * flat(), units="intensity")
    assert contrast_on(result, abs(across) < 2) == pytest.approx(abs(db), abs=0.5)


@pytest.mark.parametrize("method", get_args(Method))
def test_every_method_gives_it_at_its_edges_alone_in_any_tiling(method):
    image = step()
    image[90:110, 120:126] = np.nan
    whole, tiled = (saredge.detect(image, method=method, tile=tile) for tile in (256, 130))
    np.testing.assert_array_equal(whole.contrast.notnull(), whole.edges == 1)
    np.testing.assert_array_equal(whole.contrast, tiled.contrast)
    assert contrast_on(whole, abs(COLUMNS) < 2) == pytest.approx(6, abs=0.5)


def test_fused_bands_of_opposite_signs_do_not_cancel_and_an_empty_one_does_not_count():
    result = saredge.detect([step(db=6), step(db=-6, seed=1), np.full((256, 256), np.nan)])
    assert contrast_on(result, abs(COLUMNS) < 2) == pytest.approx(6, abs=0.5)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_it_is_the_fifth_layer_of_every_kind_of_result(tmp_path):
    image = fields((200, 200), rng=0).image
    held = saredge.detect(image)
    assert list(held.data_vars)[:5] == ["edges", "strength", "direction", "offset", "contrast"]
    others = [saredge.detect(image, output=tmp_path / name) for name in ("a.zarr", "a.tif")]
    others += [saredge.detect(da.from_array(image, 90)), saredge.detect(image, layers="contrast")]
    for other in others:
        np.testing.assert_array_equal(other.contrast, held.contrast)
    with rasterio.open(tmp_path / "a.tif") as file:
        assert (file.descriptions[4], file.scales[4]) == ("contrast", 0.2)


def test_linear_values_have_no_contrast(tmp_path):
    result = saredge.detect(np.log(step()), units="linear", output=tmp_path / "a.zarr")
    assert (result.edges == 1).any()
    assert result.contrast.isnull().all()
    assert status(tmp_path / "a.zarr", deep=True)[1].endswith("of them edges")


@pytest.mark.parametrize("degrees", [0, 20, 45, 100, 200, 310])
def test_the_default_places_a_slanted_step_without_noise(degrees):
    power, across = slanted(6, degrees, 0.3)
    result = saredge.detect(power, units="intensity")
    at = (result.edges.values == 1) & (np.hypot(ROWS, COLUMNS) < 110)
    assert at.sum() > 140
    assert np.abs(across[at] + result.offset.values[at]).max() < 0.1
    assert np.abs((result.direction.values[at] - degrees + 180) % 360 - 180).max() < 3
