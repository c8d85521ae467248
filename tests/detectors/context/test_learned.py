"""What the learned evidence finds, and leaves alone."""

from functools import partial

import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import skeletonize

import saredge
from harness import learned
from saredge.products.evaluation.truth import match
from saredge.simulation import fields
from tests.scenes import flat, step
from training.simulation.decoys import streaked_speckle, swell

detect = partial(saredge.detect, evidence="learned")
ROWS, COLUMNS = np.mgrid[:256, :256]


def edges_of(image, **settings):
    return detect(image, **settings).edges.values == 1


@pytest.mark.parametrize("correlation", [(0, 0), (0.4, 0.4), (0.8, 0.8), (0.1, 0.8)])
@pytest.mark.parametrize("looks", [1, 2, 4, 10, 100])
def test_pure_speckle_has_next_to_no_edges(looks, correlation):
    assert edges_of(flat((640, 640), looks, correlation)).mean() <= 0.001


@pytest.mark.parametrize("correlation", [(0.8, 0.8), (0.8, 0.2), (0.5, 0.5)])
def test_so_has_speckle_whose_correlation_falls_off_slowly(correlation):
    image = streaked_speckle((768, 768), 1, correlation, np.random.default_rng(0))
    assert edges_of(image).mean() <= 0.001


@pytest.mark.parametrize("wavelength", [7, 10])
def test_swell_is_no_edge(wavelength):
    decibels = swell((512, 512), wavelength, 0.35, np.random.default_rng(0))
    assert edges_of(flat((512, 512), 6, (0.1, 0.6)) * 10 ** (decibels / 10)).mean() <= 0.001


@pytest.mark.parametrize("settings", [{"context": False}, {"scale": 5}, {"scale": 10}])
@pytest.mark.parametrize("bands", [1, 4])
def test_other_forms_are_quiet_on_speckle_too(settings, bands):
    assert (
        edges_of(list(flat((bands * 512, 512)).reshape(-1, 512, 512)), **settings).mean() <= 0.001
    )


def test_a_ramp_has_no_edges():
    assert edges_of(flat() * 10 ** (COLUMNS / 250)).mean() <= 0.001


def test_ships_on_the_sea_draw_no_lines():
    ships = np.zeros((256, 256))
    ships[32::64, 32::64] = 3000
    edges = edges_of(flat() * (1 + ndimage.gaussian_filter(ships, 0.8)))
    assert not edges[ndimage.distance_transform_edt(ships == 0) > 6].any()


def test_a_soft_shore_is_one_line():
    decibels = ndimage.gaussian_filter(12.0 * (COLUMNS >= 128), 2)
    edges = edges_of(flat(correlation=(0.5, 0.5)) * 10 ** (decibels / 10))
    assert (edges.sum(axis=1) == 1).mean() > 0.9


def test_simulated_fields_are_found_thin():
    scene = fields(rng=1)
    edges = edges_of(scene.image)
    assert match(edges, scene.truth).f > 0.96
    assert skeletonize(edges).sum() > 0.95 * edges.sum()


@pytest.mark.parametrize("units", ["intensity", "linear"])
def test_a_disc_is_one_ring_that_points_to_its_bright_centre(units):
    down, across = ROWS - 127.5, COLUMNS - 127.5
    radius = np.hypot(down, across)
    clean, noise = np.where(radius < 40, 4, 1), flat(looks=16)
    result = detect(clean + noise if units == "linear" else clean * noise, units=units)
    edges = result.edges.values == 1
    assert ndimage.label(~edges)[1] == 2
    inward = np.degrees(np.arctan2(down, -across))[edges]
    assert np.abs((result.direction.values[edges] - inward + 180) % 360 - 180).mean() < 5
    assert np.abs(radius[edges] - result.offset.values[edges] - 40).mean() < 1 / 3


@pytest.mark.parametrize("db", [2, 6, -6, 20, -20])
@pytest.mark.parametrize("column", [32, 33, 34, 35])
def test_a_clean_step_is_placed_to_a_third_of_a_pixel_and_points_to_its_bright_side(db, column):
    image = np.ones((64, 64))
    image[:, column:] = 10 ** (db / 10)
    result = detect(image, units="intensity")
    rows, columns = np.nonzero(result.edges.values == 1)
    assert rows.tolist() == list(range(64))
    agreement = np.sign(db) * np.cos(np.radians(result.direction.values[rows, columns]))
    assert np.degrees(np.arccos(agreement)).mean() < 7
    place = columns + 0.5 + np.sign(db) * result.offset.values[rows, columns]
    assert place.mean() == pytest.approx(column, abs=1 / 3)


@pytest.mark.parametrize("scale", [5, 10, 32])
def test_a_larger_scale_leaves_a_step_in_place(scale):
    edges = edges_of(step(), scale=scale)
    assert edges[:, 125:131].any(axis=1).mean() > 0.95
    assert edges.sum() < 280


def test_the_stated_probability_is_near_the_true_one():
    table = learned.calibration(count=40, bounds=(0, 0.3, 0.7, 1))
    assert table["stated"] == pytest.approx(table["true"], abs=0.05)


def test_brightness_changes_nothing():
    image = fields((128, 128), rng=3).image
    assert np.array_equal(edges_of(image), edges_of(image * 2.0**-20))


def test_a_second_band_helps_and_one_of_opposite_sign_cancels_nothing():
    scene, noise = fields((384, 384), 1, rng=4), flat((384, 384), 1)
    alone = match(edges_of(scene.image), scene.truth).f
    assert match(edges_of([scene.image, noise * scene.clean]), scene.truth).f > alone + 0.02
    assert match(edges_of([scene.image, noise / scene.clean]), scene.truth).f > alone


def test_the_paths_join_pieces_at_no_cost_in_f():
    rows = learned.paths({"fields": [fields(looks=1, rng=seed)[:2] for seed in range(2)]})
    alone, joined = rows.values()
    assert joined["pieces"] < 0.95 * alone["pieces"]
    assert joined["mean"] > alone["mean"] - 0.002


def test_palsars_open_sea_stays_nearly_empty(data):
    codes = detect(data / "sar" / "palsar2-hh.tif", layers="edges").edges.values
    sea = codes[:4380, :3920]  # with the strongest swell, and short of the reefs
    assert np.count_nonzero(sea == 1) < 0.001 * np.count_nonzero(sea != 255)
    assert np.count_nonzero(codes == 1) > 1000
