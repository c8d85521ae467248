"""Boxes, tilings and sample windows."""

from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from saredge.core.geometry import Box, Tiling
from saredge.core.sampling import LAST_WINDOW, windows

shapes = st.tuples(st.integers(1, 60), st.integers(1, 60))


@given(shapes, st.integers(1, 70))
def test_tiles_cover_each_pixel_once(shape, tile):
    cover, tiling = np.zeros(shape, int), Tiling(shape, tile)
    for box in tiling:
        cover[box.slices] += 1
    assert (cover == 1).all()
    assert len(list(tiling)) == len(tiling)


@given(shapes, st.integers(1, 70), st.integers(0, 9))
def test_a_core_is_found_again_inside_its_grown_box(shape, tile, margin):
    image = np.arange(shape[0] * shape[1]).reshape(shape)
    for core in Tiling(shape, tile):
        grown = core.grown(margin, shape)
        assert image[grown.slices].shape == grown.shape
        np.testing.assert_array_equal(
            image[grown.slices][core.within(grown).slices], image[core.slices]
        )


def test_the_windows_of_a_small_image_cover_it():
    assert sum(box.size for box in windows((1000, 1300))) == Box.whole((1000, 1300)).size


def test_the_windows_of_a_vast_image_are_few_and_spread_from_the_start():
    shape = 200_000, 200_000
    assert len(set(windows(shape))) == LAST_WINDOW
    assert len({(b.top // 100_000, b.left // 100_000) for b in islice(windows(shape), 8)}) == 4
