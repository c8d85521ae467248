"""Lines that are continued through junctions."""

from itertools import pairwise

import numpy as np
import pytest
import shapely
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.draw import circle_perimeter, line

import saredge
from saredge.simulation import fields
from tests.products.lines.maps import lines_of, stroke


def drawn(*segments, shape=(64, 64)):
    mask = np.zeros(shape, bool)
    for segment in segments:
        mask[line(*segment)] = True
    return mask


def ends(lines):
    return sorted(sorted((int(y), int(x)) for x, y in (a.coords[0], a.coords[-1])) for a in lines)


def links(lines):
    return {frozenset(pair) for each in lines for pair in pairwise(each.coords)}


def test_a_line_runs_on_past_its_branches_before_the_least_length_applies(tmp_path):
    mask = stroke()
    mask[10:17, [15, 25, 35]] = True
    assert len(lines_of(mask, tmp_path, min_length=20)[0]) == 0
    lines, values = lines_of(mask, tmp_path, min_length=20, merge=True)
    assert ends(lines) == [[(10, 5), (10, 45)]]
    assert values["length_px"] == pytest.approx(40, abs=1.5)
    assert len(lines_of(mask, tmp_path, merge=True)[0]) == 4


@pytest.mark.parametrize(
    "segments",
    [
        [(5, 30, 55, 30), (30, 5, 30, 55)],
        [(5, 5, 55, 55), (5, 55, 55, 5)],
        [(5, 5, 56, 56), (5, 56, 56, 5)],
        [(5, 12, 57, 49), (14, 58, 47, 4)],
        [(5, 30, 55, 30), (12, 5, 50, 55)],
    ],
)
def test_two_lines_cross_however_the_pixels_fall(tmp_path, segments):
    lines, _ = lines_of(drawn(*segments), tmp_path, merge=True, min_length=2)
    assert ends(lines) == sorted([each[:2], each[2:]] for each in segments)


def test_a_line_turns_no_sharp_corner(tmp_path):
    fork = drawn((30, 5, 30, 30), (30, 30, 2, 38), (30, 30, 58, 38))
    lines, _ = lines_of(fork, tmp_path, merge=True)
    assert ends(lines)[0] == [(2, 38), (58, 38)] and len(lines) == 2
    fan = drawn((5, 5, 40, 30), (5, 30, 40, 30), (5, 55, 40, 30))
    assert (lines_of(fan, tmp_path, merge=True)[1]["length_px"] < 50).all()


def test_a_ring_with_branches_closes(tmp_path):
    mask = drawn((32, 0, 32, 12), (52, 32, 63, 32))
    mask[circle_perimeter(32, 32, 20)] = True
    lines, _ = lines_of(mask, tmp_path, merge=True, min_length=20, tile=16)
    assert [each.is_closed for each in lines] == [True]


@pytest.mark.parametrize(("beyond", "count"), [(90, 2), (270, 3)])
def test_a_line_keeps_its_brighter_side(tmp_path, beyond, count):
    mask = stroke()
    mask[10:30, 25] = True
    direction = np.tile(np.where(np.arange(60) < 25, 90.0, beyond), (40, 1))
    direction[11:] = 0
    layers = {"edges": mask, "direction": np.where(mask, direction, np.nan)}
    result = xr.Dataset({name: (("y", "x"), values) for name, values in layers.items()})
    assert len(lines_of(result, tmp_path, merge=True)[0]) == count


@settings(max_examples=15)
@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.integers(1, 260), st.integers(1, 260)),
    strokes=st.sampled_from([0, 20, 90]),
    density=st.sampled_from([0, 0.15, 0.35]),
    tile=st.integers(20, 90),
)
def test_merged_lines_lose_no_link_and_are_the_same_for_any_tiling(
    tmp_path_factory, seed, shape, strokes, density, tile
):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("lines")
    mask = drawn(*rng.integers(0, shape * 2, (strokes, 4)), shape=shape)
    mask |= rng.random(shape) < density
    whole, tiled = (lines_of(mask, folder, merge=True, simplify=0, tile=t) for t in (999, tile))
    assert list(shapely.to_wkb(whole[0])) == list(shapely.to_wkb(tiled[0]))
    np.testing.assert_equal(whole[1], tiled[1])
    assert links(whole[0]) == links(lines_of(mask, folder, simplify=0)[0])


def test_detected_lines_merge_alike_for_any_tiling(tmp_path):
    edges = saredge.detect(fields((200, 260), rng=1).image)
    whole, tiled = (lines_of(edges, tmp_path, merge=True, tile=tile) for tile in (999, 37))
    assert len(whole[0]) < 0.9 * len(lines_of(edges, tmp_path)[0])
    assert list(shapely.to_wkb(whole[0])) == list(shapely.to_wkb(tiled[0]))
    np.testing.assert_equal(whole[1], tiled[1])
