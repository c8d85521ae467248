"""Bridges and the removal of fragments, on drawn maps."""

import numpy as np
import pytest
from scipy import ndimage

from saredge.detectors.relaxation.loose_ends import LooseEnds

WEAK, STRONG = 140, 200


def tidied(strength, join=0, fragment=0):
    """The layers of a map of strengths, in which 255 is nodata."""
    ends = LooseEnds(join, fragment)
    strength = np.pad(np.uint8(strength), ends.rim, constant_values=255)
    edges = np.where(strength == 255, 255, strength > 0).astype(np.uint8)
    layers = {"edges": edges, "strength": strength, "direction": np.where(edges == 1, 60, 255)}
    ends.tidy(layers)
    return {name: x[ends.rim : -ends.rim, ends.rim : -ends.rim] for name, x in layers.items()}


def tee(gap):
    """A stem that stops short of a bar."""
    strength = np.zeros((30, 21))
    strength[2] = strength[3 + gap :, 10] = STRONG
    return strength


def test_a_stem_is_joined_to_its_bar_by_the_weakest_of_edges():
    layers = tidied(tee(5), join=6)
    np.testing.assert_array_equal(layers["edges"], tee(0) > 0)
    assert (layers["strength"][3:8, 10] == 127).all()
    assert (layers["direction"][3:8, 10] == 60).all()


def test_a_longer_gap_stays_open():
    np.testing.assert_array_equal(tidied(tee(6), join=6)["edges"], tee(6) > 0)


def test_no_bridge_crosses_nodata():
    strength = tee(5)
    strength[5] = 255
    assert not tidied(strength, join=10)["edges"][[3, 4, 6, 7]].any()


def test_two_facing_ends_share_one_bridge():
    strength = np.zeros((9, 30))
    strength[3, :12] = strength[4, 17:] = STRONG
    edges = tidied(strength, join=10)["edges"]
    assert (edges.sum(axis=0) == 1).all()
    assert ndimage.label(edges, np.ones((3, 3)))[1] == 1


@pytest.mark.parametrize(
    ("length", "peak", "kept"),
    [(1, WEAK, False), (9, WEAK, False), (10, WEAK, True), (3, STRONG, True)],
)
def test_only_short_weak_fragments_are_dropped(length, peak, kept):
    strength = np.zeros((5, 16))
    strength[2, 2 : 2 + length] = WEAK
    strength[2, 2 + length // 2] = peak
    layers = tidied(strength, fragment=10)
    np.testing.assert_array_equal(layers["edges"], kept & (strength > 0))
    np.testing.assert_array_equal(layers["strength"] >= 127, layers["edges"])
    np.testing.assert_array_equal(layers["direction"] != 255, layers["edges"])


def test_a_small_closed_contour_is_kept():
    strength = np.zeros((7, 7))
    strength[[2, 4], 3] = strength[3, [2, 4]] = WEAK
    assert tidied(strength, fragment=10)["edges"].sum() == 4
