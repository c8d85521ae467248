"""The score that needs no truth."""

from functools import partial

import numpy as np
import pytest
from scipy import ndimage
from skimage.feature import canny

import saredge
from harness import scored, tuning
from saredge.products.edges.tuning import SENSITIVITIES
from saredge.products.evaluation.truth import match
from saredge.simulation import fields
from tests.scenes import flat

KINDS = {
    "1-look": {"looks": 1},
    "small": {"size": 24},
    "correlated": {"correlation": (0.5, 0.5), "curved": True},
}


def assert_truth_wins(scenes):
    scores = tuning.spoiled(scenes)
    assert scores["empty"] == 0
    assert scores.pop("truth") > max(scores.values()) + 0.05


@pytest.mark.parametrize("kind", KINDS)
def test_spoiled_maps_score_below_the_truth(kind):
    assert_truth_wins([fields((256, 256), rng=9, **KINDS[kind])[:2]])


@pytest.mark.parametrize("name", scored.SETS)
def test_the_public_sets(data, name):
    scenes = scored.load(data)[name][:1]
    assert_truth_wins(scenes)
    assert tuning.correlation(tuning.by_canny, scenes) >= 0.8


@pytest.mark.parametrize("kind", KINDS)
def test_it_follows_f_along_a_sweep(kind):
    scenes = [fields((256, 256), rng=9, **KINDS[kind])[:2]]
    assert tuning.correlation(partial(tuning.by_sensitivity, evidence="facet"), scenes) >= 0.8


def test_it_follows_f_along_a_sweep_of_the_default():
    """F is level within 0.003 over half of the range, so ranks alone would test little."""
    scenes = [fields((256, 256), rng=9, **kind)[:2] for kind in KINDS.values()]
    assert (
        tuning.correlation(partial(tuning.by_sensitivity, values=SENSITIVITIES[:17:2]), scenes)
        >= 0.9
    )
    rows = [
        [
            (match(found, truth).f, tuning.score(found, image))
            for found in tuning.by_sensitivity(image, SENSITIVITIES[::4])
        ]
        for image, truth in scenes
    ]
    f, scores = np.transpose(rows)
    assert np.abs(scores - f).max() < 0.08
    assert f.mean(axis=1)[scores.mean(axis=1).argmax()] > f.mean(axis=1).max() - 0.005


def test_it_estimates_f():
    image, truth, *_ = fields((384, 384), rng=9)
    for found in saredge.detect(image).edges.values, canny(np.log(image), 1.5, 0.5, 0.9):
        assert saredge.evaluate(found, image).score == pytest.approx(
            match(found, truth).f, abs=0.12
        )


def test_a_sparse_map_cannot_win():
    image, truth, *_ = fields((256, 256), rng=9)
    best = saredge.detect(image, sensitivity=0.01).edges.values == 1
    best[64:] = False
    result = saredge.evaluate(best, image)
    assert result.paper_score > 0.8
    assert result.score < 0.5 * saredge.evaluate(truth, image).score


@pytest.mark.parametrize("sensitivity", [1, 3, 16])
def test_edges_drawn_in_pure_speckle_score_nothing(sensitivity):
    image = flat((384, 384), looks=1)
    result = saredge.evaluate(
        saredge.detect(image, evidence="facet", sensitivity=sensitivity), image
    )
    assert result.edge_pixels > 0
    assert result.score < 0.05


def test_quality_tells_true_pixels_from_false():
    image, truth, *_ = fields((256, 256), rng=9)
    found = canny(np.log(image), 2, 0.2, 0.3)
    quality = saredge.evaluate(found, image, quality=True).quality.quality.values
    near = ndimage.distance_transform_edt(~truth) <= 2
    assert near[quality > 0.8].mean() > 0.85
    assert near[(quality > 0) & (quality < 0.2)].mean() < 0.2
