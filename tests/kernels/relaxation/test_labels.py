"""The labels, the dictionaries and the support that they give."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

from saredge_kernels.relaxation.labels import PATTERNS, SCHEMES, dictionary
from saredge_kernels.relaxation.support import support
from tests.kernels.relaxation import oracles

CORNERS = [label for label, pattern in enumerate(PATTERNS) if sum(pattern) % 2]
STRAIGHT = [label for label, pattern in enumerate(PATTERNS) if sum(pattern) == 2]


def entry_of(picture):
    """The cross of five labels in the middle of 4×4 pixels."""
    blocks = (picture[1 + i : 3 + i, 1 + j : 3 + j] for i, j in ((0, 0), *oracles.ARMS))
    return tuple(0 if b.all() else PATTERNS.index(tuple(b.ravel())) for b in blocks)


def test_the_13_labels_are_all_patterns_but_the_chequerboards_with_the_flat_two_merged():
    left_out = set(product((0, 1), repeat=4)) - set(PATTERNS)
    assert len(PATTERNS) == 13
    assert left_out == {(1, 0, 0, 1), (0, 1, 1, 0), (1, 1, 1, 1)}
    assert (len(CORNERS), len(STRAIGHT)) == (8, 4)


@pytest.mark.parametrize("arm", oracles.ARMS)
def test_neighbours_are_compatible_in_sevenths_and_thirds(arm):
    matrix = oracles.conditional(arm)
    assert Counter(matrix[matrix > 0]) == {1 / 7: 49, 1 / 3: 18}


@pytest.mark.parametrize(
    ("scheme", "total", "none", "corner", "straight"),
    [
        ("probabilistic", 7693, 2401, 441, 441),
        ("dictionary", 4743, 1155, 301, 295),
        ("dictionary-clean", 4359, 1155, 260, 281),
    ],
)
def test_entries_by_centre_label(scheme, total, none, corner, straight):
    counts = Counter(entry[0] for entry in dictionary(scheme))
    assert counts.total() == total
    assert counts == {0: none} | dict.fromkeys(CORNERS, corner) | dict.fromkeys(STRAIGHT, straight)


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize(
    ("pixels", "clean"),
    [
        ([(1, 1)], False),
        ([(1, 1), (1, 2)], False),
        ([(1, 2), (2, 2)], False),
        ([(1, 1), (1, 2), (2, 1)], True),
        ([(1, 0), (1, 1), (1, 2)], True),
    ],
)
def test_the_clean_dictionary_lacks_only_specks_of_one_or_two_pixels(pixels, clean, dark):
    picture = np.full((4, 4), int(dark))
    picture[tuple(zip(*pixels, strict=True))] ^= 1
    assert entry_of(picture) in dictionary("dictionary")
    assert (entry_of(picture) in dictionary("dictionary-clean")) == clean


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_fast_support_equals_the_papers_sum(scheme):
    """Up to one factor, which equation 9 divides out, and for probabilities far apart in size."""
    neighbours = 10 ** np.random.default_rng(0).uniform(-13, 0, (4, 13, 50))
    ratio = np.array(support(scheme, neighbours)) / oracles.support(scheme, neighbours)
    np.testing.assert_allclose(ratio, ratio[0, 0], rtol=1e-12)
