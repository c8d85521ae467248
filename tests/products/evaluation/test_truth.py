"""Measures against the truth."""

from collections import Counter

import numpy as np
import pytest
from scipy import ndimage

import saredge
from saredge.engine.sources import Sources
from saredge.products.evaluation.blocks import Comparison
from saredge.products.evaluation.truth import Matches, match
from saredge.simulation import fields
from saredge_kernels.evaluation.matching import Matching
from tests.products.evaluation import oracle


def pair(seed, shape=(70, 90)):
    """The truth, and a map of it that is moved, thick in places, broken and specked."""
    rng = np.random.default_rng(seed)
    true = fields(shape, rng=rng, size=20).truth
    found = np.roll(true, rng.integers(-3, 4, 2), (0, 1)) & (rng.random(shape) < 0.9)
    found |= ndimage.binary_dilation(found & (rng.random(shape) < 0.2))
    return found | (rng.random(shape) < 0.02), true


@pytest.mark.parametrize(("tolerance", "border"), [(2, 8), (0, 0), (1.5, 3), (4.3, 8)])
@pytest.mark.parametrize("seed", range(3))
def test_f_matches_the_oracle(seed, tolerance, border):
    found, true = pair(seed)
    matched, ours, theirs = oracle.f_counts(found, true, tolerance, border)
    result = saredge.evaluate(found, truth=true, tolerance=tolerance, border=border)
    assert result.f == 2 * matched / (ours + theirs)
    assert (result.precision, result.recall) == (matched / ours, matched / theirs)
    assert match(found, true, tolerance, border) == Matches(matched, ours, theirs)


def test_the_paired_pixels_have_a_partner_each():
    found, true = pair(0)
    matching = Matching(true, 2)
    count = matching.add(found)
    assert count == (matching.paired() & found).sum() == Matching(true, 2).add(matching.paired())


def test_defaults_pratt_and_conditional_probabilities():
    found, true = pair(5)
    result = saredge.evaluate(found, truth=true)
    assert result.f == Matches(*oracle.f_counts(found, true)).f
    assert result.pratt == pytest.approx(oracle.pratt(found, true), abs=1e-5)
    assert result.found_given_true == pytest.approx(found[true].mean())
    assert result.true_given_found == pytest.approx(true[found].mean())
    assert result.found_given_false == pytest.approx(found[~true].mean())
    assert result.missed_given_true == pytest.approx((~found)[true].mean())


@pytest.mark.parametrize("block", [64, 150])
def test_blocks_sum_to_the_whole(block):
    found, true = pair(0, (330, 400))
    sources = Sources(layers={"edges": found.view(np.uint8), "truth": true.view(np.uint8)})
    comparison = Comparison(found.shape, 2, 8, block)
    totals = sum((comparison.count(sources, core) for core in comparison.blocks), Counter())
    assert Matches(totals["matched"], totals["thin_found"], totals["thin_true"]) == match(
        found, true
    )


def test_truth_under_nodata_is_not_missed():
    _, true = pair(1)
    found = np.where(np.arange(90) < 40, np.nan, true)
    result = saredge.evaluate(found, truth=true)
    assert result.f > 0.99
    assert result.found_given_true == 1


def test_empty_maps_score_zero():
    _, true = pair(1)
    nothing = np.zeros_like(true)
    for found, truth in (nothing, true), (true, nothing), (nothing, nothing):
        result = saredge.evaluate(found, truth=truth)
        assert result.f == result.pratt == 0


def test_regions_are_refused_as_truth():
    scene = fields((64, 64), rng=0, size=20)
    with pytest.raises(saredge.InputError, match="mask of edges"):
        saredge.evaluate(scene.truth, truth=scene.labels)


@pytest.mark.parametrize("side", [12, 40])
def test_a_filled_mask_is_refused_as_truth_and_its_outline_is_scored(side):
    lake = np.zeros((96, 96), bool)
    lake[20 : 20 + side, 20 : 20 + side] = True
    shore = lake & ~ndimage.binary_erosion(lake)
    with pytest.raises(saredge.InputError, match="filled areas"):
        saredge.evaluate(shore, truth=lake)
    outline = saredge.detect(lake.astype(np.uint8), units="linear")
    assert saredge.evaluate(shore, truth=outline).f > 0.9


@pytest.mark.parametrize("side", [4, 7, 10])
def test_small_filled_ponds_are_refused_as_truth(side):
    ponds = np.pad((np.indices((64, 64)) % 32 < side).all(axis=0), 20)
    with pytest.raises(saredge.InputError, match="filled areas"):
        saredge.evaluate(ponds & ~ndimage.binary_erosion(ponds), truth=ponds)


def test_truth_drawn_with_a_broad_pen_is_scored():
    _, true = pair(1)
    assert saredge.evaluate(true, truth=ndimage.binary_dilation(true)).f > 0.9
