"""What the default detector finds, and leaves alone."""

import json
from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage, special
from skimage.morphology import skeletonize

import saredge
from harness import scored
from saredge.products.evaluation.truth import match
from saredge.simulation import fields
from tests.scenes import flat, step
from training.simulation.decoys import streaked_speckle


def edges_of(image, **settings):
    return saredge.detect(image, **settings).edges.values == 1


@pytest.mark.parametrize("correlation", [(0, 0), (0.8, 0.8), (0.1, 0.8)])
@pytest.mark.parametrize("looks", [1, 10])
def test_facets_are_quiet_on_speckle(looks, correlation):
    assert edges_of(flat((1024, 1024), looks, correlation), evidence="facet").mean() <= 0.001


@pytest.mark.parametrize("correlation", [(0, 0), (0.4, 0.4), (0.8, 0.8), (0.1, 0.8)])
@pytest.mark.parametrize(("looks", "brightness"), [(1, 1e-6), (3, 1), (10, 1e7)])
def test_pure_speckle_has_next_to_no_edges(looks, brightness, correlation):
    assert edges_of(brightness * flat((1024, 1024), looks, correlation)).mean() <= 0.001


@pytest.mark.parametrize("correlation", [(0.8, 0.8), (0.8, 0.2)])
def test_speckle_with_a_long_tail_of_correlation_has_next_to_no_edges(correlation):
    image = streaked_speckle((1024, 1024), 1, correlation, np.random.default_rng(0))
    assert edges_of(image).mean() <= 0.001


def test_speckle_with_broad_dark_patches_has_next_to_no_edges():
    field = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((1024, 1024)), 1.06)
    assert edges_of(-np.log(special.ndtr(field / field.std()))).mean() <= 0.001


def test_speckle_drawn_out_along_a_diagonal_has_next_to_no_edges():
    assert edges_of(ndimage.correlate(flat((768, 768), 1), np.eye(3))).mean() <= 0.001


@pytest.mark.parametrize("settings", [{"context": False}, {"window": 5}, {"scale": 4}])
def test_other_forms_are_quiet_on_speckle_too(settings):
    assert edges_of(flat((512, 512)), **settings).mean() <= 0.001


@pytest.mark.parametrize(("looks", "correlation"), [(1, (0, 0)), (4, (0.2, 0.6)), (10, (0.5, 0.5))])
def test_the_number_of_looks_is_measured_on_a_crowded_scene(looks, correlation):
    image = fields(looks=looks, correlation=correlation, rng=0, size=32).image
    result = saredge.detect(image, evidence="facet")
    (noise,) = json.loads(result.attrs["saredge"])["calibration"]["noise"]
    assert noise["looks"] == pytest.approx(looks, rel=0.25)


@pytest.mark.parametrize("looks", [1, 3])
def test_looks_mean_the_same_at_a_scale_too_fine_for_halving(looks):
    image = flat((512, 512), looks)
    measured = saredge.detect(image, scale=1)
    (noise,) = json.loads(measured.attrs["saredge"])["calibration"]["noise"]
    assert noise["looks"] == pytest.approx(looks, rel=0.1)
    assert edges_of(image, scale=1, looks=looks).sum() < 1.5 * measured.edges.sum()


def test_a_hot_pixel_does_not_hide_the_edges_of_a_linear_image():
    image = np.random.default_rng(0).normal(5 * (np.arange(256) >= 128), 1, (256, 256))
    image[20, 20] = 5000
    assert edges_of(image, units="linear")[:, 126:130].any(axis=1).all()


def test_facets_reach_their_f_on_the_scored_scenes_and_the_context_helps(data):
    def mean_f(**chosen):
        return scored.f_by_set(lambda x: edges_of(x, evidence="facet", **chosen), sets)["mean"]

    sets = scored.load(data)
    with_context = mean_f()
    assert with_context >= 0.775
    assert with_context > mean_f(context=False)


def test_simulated_fields_are_found_thin():
    scene = fields(rng=1)
    edges = edges_of(scene.image)
    assert match(edges, scene.truth).f > 0.87
    assert skeletonize(edges).sum() > 0.95 * edges.sum()


def test_facets_find_both_diagonals_equally_well():
    rows, columns = np.mgrid[:512, :512]
    image = flat((512, 512), 1) * np.where((rows + columns) // 48 % 2, 1.6, 1)
    rising, falling = (edges_of(each, evidence="facet") for each in (image, image[:, ::-1]))
    assert rising.sum() > 2000
    assert falling.sum() == pytest.approx(rising.sum(), rel=0.02)
    assert match(falling[:, ::-1], rising).f > 0.98


@pytest.mark.parametrize("db", [2, 6, -6, 20, -20])
@pytest.mark.parametrize("column", [32, 33])
@pytest.mark.parametrize("evidence", ["facet", "learned"])
def test_a_clean_step_is_placed_without_bias_and_points_to_its_bright_side(db, column, evidence):
    image = np.ones((64, 64))
    image[:, column:] = 10 ** (db / 10)
    result = saredge.detect(image, units="intensity", evidence=evidence)
    rows, columns = np.nonzero(result.edges.values == 1)
    assert rows.tolist() == list(range(64))
    assert (result.direction.values[rows, columns] == (0 if db > 0 else 180)).all()
    place = columns + 0.5 + np.sign(db) * result.offset.values[rows, columns]
    np.testing.assert_allclose(place, column, atol=0.05 + 0.006 * abs(db))


@pytest.mark.parametrize("units", ["intensity", "linear"])
def test_a_clean_disc_is_one_ring(units):
    radius = np.hypot(*np.mgrid[:128, :128] - 63.5)
    edges = edges_of(np.where(radius < 40, 100.0, 1.0), units=units)
    assert ndimage.label(~edges)[1] == 2
    assert np.abs(radius[edges] - 40).max() < 1


def test_strength_passes_a_half_at_edges_and_rises_with_contrast():
    weak, strong = (saredge.detect(step(db=db)) for db in (2, 8))
    np.testing.assert_array_equal(weak.strength >= 0.5, weak.edges == 1)
    assert weak.strength.max("x").median() < strong.strength.max("x").median()


@pytest.mark.parametrize(("evidence", "growth"), [("facet", 1.1), ("learned", 1)])
def test_sensitivity_only_adds_edges(evidence, growth):
    image = fields((256, 256), 1, rng=2).image
    found = [edges_of(image, evidence=evidence, sensitivity=value) for value in (0.1, 1, 3, 10)]
    for fewer, more in pairwise(found):
        assert (fewer <= more).all()
        assert more.sum() > growth * fewer.sum()


@pytest.mark.parametrize("evidence", ["facet", "learned"])
def test_a_step_is_found_up_to_a_nodata_wedge(evidence):
    rows, columns = np.mgrid[:256, :256]
    wedge = rows > 100 + 0.5 * columns
    found = edges_of(np.where(wedge, np.nan, step()), evidence=evidence)[:, 125:131].any(axis=1)
    assert found[: np.argmax(wedge[:, 128]) - 3].all()


@pytest.mark.parametrize("method", ["context", "relaxation"])
def test_a_hole_near_an_edge_gets_no_rim_at_a_wide_scale(method):
    image = step(db=10)
    image[100:130, 134:140] = np.nan
    edges = edges_of(image, method=method, scale=10)
    assert edges[:, 124:131].any(axis=1).all()
    assert not edges[90:140, 131:150].any()


@pytest.mark.parametrize("column", [100, 101])
def test_a_rim_that_resampling_mixed_with_the_fill_is_no_edge(column):
    image = flat(looks=50)
    image[:, column] *= 0.1
    image[:, column + 1 :] = np.nan
    assert not edges_of(image).any()


def test_a_step_is_found_with_half_the_pixels_missing():
    image = np.where(np.random.default_rng(0).random((256, 256)) < 0.5, np.nan, step())
    found = edges_of(image)
    assert found[:, 125:131].any(axis=1).mean() > 0.4
    assert found[:, :120].mean() < 0.002


def test_each_half_of_a_mosaic_keeps_its_own_looks():
    image = np.vstack([flat((512, 1024), 1), flat((512, 1024), 8)])
    halves = np.s_[:470], np.s_[554:]
    quiet = edges_of(image)
    assert all(quiet[half].mean() <= 0.001 for half in halves)
    image[:, 512:] *= 4
    found = edges_of(image)[:, 509:515].any(axis=1)
    assert all(found[half].mean() > 0.95 for half in halves)


def test_the_papers_own_form_finds_its_bars():
    bars = 175 * (np.arange(101) // 10 % 2)
    clean = np.tile((bars[1:] + bars[:-1]) / 2, (50, 1))
    noisy = clean + np.random.default_rng(0).normal(0, 40, clean.shape)
    edges, truth = edges_of(noisy, window=5, units="linear"), clean == 87.5
    assert 2 * (edges & truth).sum() / (edges.sum() + truth.sum()) >= 0.86


def test_a_zero_gradient_is_never_an_edge_even_with_no_offset():
    assert not edges_of(np.ones((40, 40)), window=5, units="linear", decision_offset=0).any()


def test_palsars_open_sea_stays_nearly_empty(data):
    edges = saredge.detect(data / "sar" / "palsar2-hh.tif", layers="edges").edges.values
    sea = edges[:, : np.nonzero((edges != 255).any(axis=0))[0][0] + 2300]
    assert np.count_nonzero(sea == 1) < 0.001 * np.count_nonzero(sea != 255)
    assert np.count_nonzero(edges == 1) > 2000
