"""Scenes whose data lies between the first sample windows."""

import dask.array as da
import numpy as np
import pytest
import zarr

from saredge.core import sampling
from saredge.core.geometry import Box
from saredge.core.sampling import Samples, varied_windows, windows
from saredge.products.edges.tuning import calibrate
from saredge.settings import Settings
from tests.inputs.files import detect, edges, open_image, step_rows
from tests.scenes import step

DECIBELS = (10 * np.log10(step((512, 512))) - 20).astype("f4")
SHAPE = 2304, 2560
PLACE = Box(256, 1792, 768, 2304)


@pytest.fixture
def few_windows(monkeypatch):
    """So that a small image stands for a vast one."""
    monkeypatch.setattr(sampling, "LAST_WINDOW", 4)
    assert not any(
        PLACE.grown(1, SHAPE).top < b.top + 1 < PLACE.bottom and PLACE.left <= b.left < PLACE.right
        for b in windows(SHAPE)
    )


def sparse(background, patch=DECIBELS):
    image = np.full(SHAPE, background, "f4")
    image[PLACE.slices] = patch
    return image


def calibration(image, **settings):
    chosen = Settings.parse(settings | {"evidence": "facet"})
    return calibrate(open_image(image, units=chosen.units).scene, chosen)[1]


@pytest.mark.parametrize(("evidence", "reach"), [("facet", 32), ("learned", 128)])
def test_a_patch_in_a_vast_unwritten_store_gives_the_edges_of_the_patch_alone(
    tmp_path, capsys, evidence, reach
):
    """Within the evidence's reach of the rim, nodata is not the same as the image's border."""
    source, output, place = tmp_path / "in.zarr", tmp_path / "out.zarr", np.s_[4096:4608, 7168:7680]
    options = {"shape": (60_000, 60_000), "chunks": (2048, 2048), "fill_value": np.nan}
    zarr.create_array(source, dtype="f4", **options)[place] = DECIBELS
    assert detect(source, output, "--layers", "edges", "--evidence", evidence) == 0
    assert "units: dB" in capsys.readouterr().out
    found, alone = zarr.open_group(output)["edges"][place], edges(DECIBELS, evidence=evidence)
    assert step_rows(found).mean() > 0.95
    assert np.array_equal(found[reach:-reach, reach:-reach], alone[reach:-reach, reach:-reach])


@pytest.mark.parametrize("background", [np.nan, 0, -9999, 65535])
def test_units_and_noise_come_from_the_data_whatever_surrounds_it(few_windows, background):
    image = sparse(background)
    assert open_image(image).reading["units"] == ["db"]
    assert calibration(image)["noise"] == calibration(sparse(np.nan))["noise"]
    assert len(Samples(open_image(image).scene).of_band(0)) == 4


def test_noise_is_not_measured_on_a_constant_background(few_windows):
    found = (calibration(sparse(background), units="linear") for background in (0, np.nan))
    assert next(found)["noise"] == next(found)["noise"]


def test_the_windows_do_not_depend_on_the_chunks(few_windows, tmp_path):
    image = sparse(np.nan)
    forms = [da.from_array(image, 700)]
    for side in (300, 2048):
        forms.append(tmp_path / f"{side}.zarr")
        zarr.create_array(forms[-1], data=image, chunks=(side, side), fill_value=np.nan)
    expected = Samples(open_image(image).scene).of_band(0)
    for form in forms:
        assert np.array_equal(Samples(open_image(form).scene).of_band(0), expected)


def test_an_empty_date_is_searched_once(monkeypatch):
    scene = open_image(np.stack([np.full((256, 256), np.nan, "f4"), step()])).scene
    monkeypatch.delattr(type(scene.bands[0]), "read")
    assert Samples(scene).of_band(0) == []


def test_tuning_scores_the_data(few_windows):
    assert calibration(sparse(np.nan), tune=True)["tuning"]["score"] > 0.5


def test_the_few_marks_of_a_mask_are_found(few_windows):
    assert len(list(varied_windows(sparse(0, np.eye(512))))) == 2
    assert not list(varied_windows(sparse(np.nan, np.nan)))


def test_copies_of_a_date_are_known_as_such_after_an_empty_date():
    image = step()
    dates = np.stack([np.full_like(image, np.nan), *[image] * 7])
    assert calibration(dates)["independent_bands"] < 2
