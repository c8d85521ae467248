"""Several bands, fused at the level of evidence."""

import numpy as np
import pytest

import saredge
from saredge.products.evaluation.truth import match
from saredge.simulation import fields
from tests.scenes import flat, step


def edges_of(*bands, **settings):
    return saredge.detect(list(bands), **settings).edges.values == 1


def found_step(edges):
    return edges[:, 125:131].any(axis=1).mean()


@pytest.mark.parametrize(("evidence", "gain"), [("facet", 0.02), ("learned", 0.005)])
def test_two_channels_of_one_scene_beat_either(evidence, gain):
    scene = fields(looks=1, rng=0)
    other = 0.2 * scene.clean * flat((512, 512), 2, seed=1)
    choices = [scene.image], [other], [scene.image, other]
    *alone, both = (match(edges_of(*each, evidence=evidence), scene.truth).f for each in choices)
    assert both > max(alone) + gain


def test_channels_that_each_hold_their_own_edges_beat_either():
    one, other = (fields(rng=seed, size=96) for seed in (0, 1))
    truth = one.truth | other.truth
    alone = max(match(edges_of(scene.image), truth).f for scene in (one, other))
    assert match(edges_of(one.image, other.image), truth).f > alone + 0.15


def test_an_edge_of_opposite_signs_is_found():
    assert found_step(edges_of(step(db=3), step(db=-3, seed=1))) > 0.95


def test_an_edge_in_one_band_of_six_is_found():
    assert found_step(edges_of(step(), *(flat(looks=1, seed=seed) for seed in range(1, 6)))) > 0.95


@pytest.mark.parametrize("count", [2, 5, 12])
def test_fused_speckle_has_next_to_no_edges(count):
    bands = (flat((512, 512), 1 + seed % 3, seed=seed) for seed in range(count))
    assert edges_of(*bands).mean() <= 0.001


@pytest.mark.parametrize("shared", [0.5, 0.8, 1])
def test_bands_that_share_their_speckle_have_next_to_no_edges(shared):
    common = flat((512, 512), 1)
    own = (flat((512, 512), 1, seed=seed) for seed in range(1, 5))
    assert edges_of(*(shared * common + (1 - shared) * band for band in own)).mean() <= 0.001


def test_a_pixel_is_nodata_only_where_every_band_lacks_it():
    upper, lower = step(), step(seed=1)
    upper[120:], lower[:100], lower[200:] = np.nan, np.nan, np.nan
    edges = saredge.detect([upper, lower]).edges.values
    assert (edges[200:] == 255).all()
    assert (edges[:200] != 255).all()
    assert found_step(edges[:197] == 1) > 0.97
