"""How well regions match the true ones, and what their settings do."""

import numpy as np
import pytest

from harness.regions import PEERS, Panoptic, load_regions, panoptic, quality_by_set, regions_of
from harness.scored import SETS
from saredge.simulation import fields, speckle
from saredge.simulation.noise import fractal_field


def labels_of(image, **settings):
    return regions_of(image, units="intensity", **settings)


def test_panoptic_quality_counts_matches_and_leaves_out_the_border_and_specks():
    true = np.zeros((36, 56), int)
    true[:, 28:] = 1
    found = true.copy()
    found[:, 28:33], found[:8], found[10, 10] = 2, 3, 4
    assert panoptic(found, true) == Panoptic(399 / 400 + 0.75, 3, 2)


@pytest.mark.parametrize(
    ("kind", "least"),
    [
        ({"looks": 1, "curved": True}, 0.75),
        ({"looks": 4}, 0.9),
        ({"looks": 4, "size": 24}, 0.8),
        ({"looks": 4, "correlation": (0.5, 0.5)}, 0.8),
    ],
)
def test_simulated_fields_are_recovered(kind, least):
    scene = fields(rng=11, **kind)
    assert panoptic(labels_of(scene.image), scene.labels).quality > least


@pytest.mark.parametrize(("looks", "correlation"), [(1, 0), (4, 0.5), (12, 0.3)])
def test_pure_speckle_is_one_region(looks, correlation):
    assert labels_of(speckle((384, 384), looks, (correlation, correlation), 0)).max() == 1


def test_gusts_do_not_divide_a_sea():
    rng = np.random.default_rng(0)
    gusts = 10 ** (0.05 * fractal_field((384, 384), 80, 6, 0.7, rng))
    labels = labels_of(gusts * speckle(gusts.shape, 8, (0.3, 0.3), rng))
    assert np.bincount(labels.ravel().astype(int)).max() > 0.95 * labels.size


def test_sensitivity_gives_more_regions():
    image = fields((256, 256), 1, rng=3, size=24).image
    counts = [labels_of(image, sensitivity=value).max() for value in (0.1, 0.5, 1, 2, 10)]
    assert (np.diff(counts) > 0).all()


def test_min_area_absorbs_the_small_regions_and_keeps_the_large():
    image = fields((256, 256), rng=3, size=24).image
    fine, coarse = (labels_of(image, min_area=area).astype(int) for area in (1, 400))
    assert np.bincount(fine.ravel())[1:].min() < 400 <= np.bincount(coarse.ravel())[1:].min()
    assert coarse.max() >= (np.bincount(fine.ravel()) >= 400).sum()


def test_public_scenes_are_divided_better_than_by_tuned_peers(data):
    quality = quality_by_set(regions_of, load_regions(data))
    assert quality["mean"] >= 0.78
    assert (np.array([quality[name] for name in SETS]) > np.array([*PEERS.values()])).all()
