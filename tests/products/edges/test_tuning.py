"""--tune."""

import json
from typing import get_args

import dask.array as da
import numpy as np
import pytest

import saredge
from harness.tuning import Repeated, choices
from saredge.inputs.image import open_image
from saredge.products.edge_map import open_edges
from saredge.products.edges.tuning import calibrate
from saredge.products.evaluation.truth import match
from saredge.settings.method import Method
from saredge.simulation import fields
from tests.inputs.files import detect, step_rows, write_tiff
from tests.scenes import flat, step

METHODS = [{"method": name} for name in get_args(Method)] + [{"evidence": "facet"}]


def choice(result):
    return json.loads(result.attrs["saredge"])["calibration"]["tuning"]


def f(image, truth, **settings):
    return match(saredge.detect(image, **settings).edges.values, truth).f


@pytest.mark.parametrize("method", ["context", "sobel"])
def test_tuning_is_the_same_for_any_tiling(method):
    image = step((300, 300))
    whole = saredge.detect(image, method=method, tune=True)
    assert step_rows(whole.edges.values).mean() > 0.97
    for source, tile, workers in (
        (image, 64, 1),
        (image, 100, 2),
        (da.from_array(image, 77), 128, 2),
    ):
        tiled = saredge.detect(source, method=method, tune=True, tile=tile, workers=workers)
        assert choice(tiled) == choice(whole)
        assert tiled.equals(whole)
        score = saredge.evaluate(tiled, image, tile=tile, workers=workers).score
        assert score == saredge.evaluate(whole, image).score


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_the_recorded_choice_repeats_the_result(method):
    image, truth, *_ = fields((200, 200), 8, rng=1, size=20)
    tuned = saredge.detect(image, tune=True, **method)
    chosen = {name: choice(tuned)[name] for name in ("sensitivity", "scale")}
    assert tuned.equals(saredge.detect(image, **method, **chosen))
    assert choice(tuned)["score"] == pytest.approx(saredge.evaluate(tuned, image).score, abs=1e-3)
    assert match(tuned.edges.values, truth).f >= f(image, truth, **method) - 0.01


def test_on_average_it_comes_near_the_best_in_its_range():
    kinds = [{"looks": 1, "size": 70}, {"looks": 8, "size": 20}, {"correlation": (0.5, 0.5)}]
    scenes = [fields((256, 256), rng=2, **kind)[:2] for kind in kinds]
    scores = choices(scenes, {"method": "sobel"}, stride=2)
    assert scores["default"] + 0.02 < scores["tuned"] >= scores["best"] - 0.03


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize(("looks", "correlation"), [(1, (0, 0)), (2, (0.1, 0.8)), (6, (0.6, 0.6))])
def test_pure_speckle_stays_clear(method, looks, correlation):
    edges = saredge.detect(flat((200, 200), looks, correlation), tune=True, **method).edges
    assert (edges == 1).mean() <= 1e-3


@pytest.mark.parametrize("evidence", ["facet", "learned"])
def test_edges_too_faint_for_the_score_to_count_are_kept(evidence):
    for seed in range(2):
        image, truth, *_ = fields((256, 256), 1, (0.5, 0.5), seed, contrast=(1, 3), size=30)
        tuned, default = (f(image, truth, evidence=evidence, tune=on) for on in (True, False))
        assert tuned >= default - 0.01


def test_one_edge_in_a_wide_sea_is_kept():
    edges = saredge.detect(step((64, 4000), looks=1), tune=True).edges.values
    assert step_rows(edges).mean() > 0.9


def test_a_given_setting_stays():
    image = fields((200, 200), 8, rng=1, size=20).image
    by_scale = choice(saredge.detect(image, method="sobel", tune=True, sensitivity=0.7))
    assert by_scale["sensitivity"] == 0.7
    assert by_scale["scale"] is not None
    by_sensitivity = choice(saredge.detect(image, method="sobel", tune=True, scale=2))
    assert by_sensitivity["scale"] == 2
    assert by_sensitivity["sensitivity"] != 1


@pytest.mark.parametrize("image", [np.ones((1, 1)), np.ones((50, 50)), np.full((50, 50), np.nan)])
def test_nothing_to_tune_on(image):
    result = saredge.detect(image, tune=True, units="intensity")
    assert not (result.edges == 1).any()
    assert choice(result) == {"sensitivity": 1, "scale": None, "score": 0, "default_score": 0}


def test_its_reading_does_not_grow_with_the_mosaic():
    def pixels_read(side):
        mosaic = Repeated(fields((256, 256), rng=0).image, (side, side))
        settings = saredge.Settings(tune=True, scale=3, units="intensity")
        calibrate(open_image(mosaic, settings).scene, settings)
        return mosaic.read

    assert pixels_read(204_800) <= 1.1 * pixels_read(8192) < 4e6


def test_the_command_says_and_records_its_choice(tmp_path, capsys):
    source = write_tiff(tmp_path / "scene.tif", fields((200, 200), 8, rng=1, size=20).image)
    assert detect(source, tmp_path / "edges.zarr", "--method", "sobel", "--tune") == 0
    recorded = open_edges(tmp_path / "edges.zarr").attrs["calibration"]["tuning"]
    assert recorded == choice(saredge.detect(source, method="sobel", tune=True))
    assert f"--scale {recorded['scale']}" in "".join(capsys.readouterr())
