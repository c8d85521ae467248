"""No join between scenes is an edge, and what crosses one stays whole."""

import numpy as np
import pytest
from scipy import ndimage

import saredge
from harness.mosaics import marked_share, write_vrt
from harness.three_scenes import (
    GAINS,
    SHAPE,
    footprints,
    ground,
    scenes,
    water,
    write_scenes,
)
from saredge.core.geometry import Box
from saredge.products.evaluation.truth import match
from tests.inputs.files import decoded, edges, open_image
from tests.scenes import flat


def check_against_one_scene(inputs, seen):
    found, truth = edges(inputs), ground().truth
    alone = edges(ground().image) == 1
    assert found.shape == SHAPE
    assert found.max() == 1
    assert marked_share(found == 1, truth, footprints(seen)) < 0.02
    assert match(found == 1, truth).f > match(alone, truth).f - 0.02


@pytest.mark.parametrize("overlap", [80, 0])
@pytest.mark.parametrize("in_vrt", [False, True])
def test_scenes_of_other_gains_and_looks_give_the_edges_of_one(tmp_path, overlap, in_vrt):
    files = write_scenes(tmp_path, seen := scenes(overlap))
    check_against_one_scene(write_vrt(tmp_path / "all.vrt", files) if in_vrt else [*files], seen)


@pytest.mark.parametrize(
    "method", ["relaxation", "zero-crossing", "ratio", "sobel", "kirsch", "nevatia"]
)
def test_no_method_traces_a_join(tmp_path, method):
    # These methods draw some edges in any speckle, and one that lies on a short join counts much.
    truth, shares = ground().truth, []
    for seed in range(4):
        found = edges([*write_scenes(tmp_path, seen := scenes(80, seed=seed))], method=method) == 1
        shares.append(marked_share(found, truth, footprints(seen)))
    assert np.mean(shares) < 0.02
    assert match(found, truth).f > match(edges(ground().image, method=method) == 1, truth).f - 0.02


@pytest.mark.parametrize("overlap", [80, 24])
def test_wind_on_one_date_leaves_no_join_on_the_sea(tmp_path, overlap):
    seen = scenes(overlap, (0, 3 + 5 * water(), -1.5))
    check_against_one_scene([*write_scenes(tmp_path, seen)], seen)


def test_the_slanted_rims_of_footprints_are_no_edges(tmp_path):
    y, x = np.indices(SHAPE)
    east = x > 150 + y / 6
    inside = x < 190 + y / 6, east & (y < 310 + x / 6), east & (y > 270 + x / 6)
    seen = {
        box: np.where(own[box.slices], values, np.nan)
        for own, (box, values) in zip(inside, scenes(200).items(), strict=True)
    }
    check_against_one_scene([*write_scenes(tmp_path, seen)], seen)


def test_abutting_scenes_whose_step_varies_along_the_join_show_none(tmp_path):
    sea = flat()[:, :128], flat(seed=1)[:, :128]
    wind = np.float32(10) ** np.linspace(-0.5, 0.5, 256, dtype=np.float32)[:, None]
    seen = {Box(0, 0, 256, 128): sea[0], Box(0, 128, 256, 256): sea[1] * wind}
    assert (edges(np.hstack([*seen.values()]))[:, 125:131] == 1).any(axis=1).mean() > 0.4
    assert not edges([*write_scenes(tmp_path, seen)])[:, 120:136].any()


def test_brightness_is_comparable_across_the_mosaic(tmp_path):
    files = [*write_scenes(tmp_path, scenes(80))]
    ratios = (decoded(files)[0] / ground().clean).reshape(8, 64, 8, 64).mean(axis=(1, 3))
    assert np.abs(10 * np.log10(ratios)).max() < 0.2
    note = f"mosaic: band 1 joins 3 scenes, levelled by {-max(GAINS):+.1f} to +1.5 dB"
    assert note in open_image(files).notes


def test_a_fall_in_brightness_across_each_scene_does_not_pile_up(tmp_path):
    fall = np.float32(10) ** np.linspace(0.15, -0.15, 160, dtype=np.float32)
    seen = {Box(0, 128 * n, 96, 128 * n + 160): flat((96, 160), seed=n) * fall for n in range(10)}
    means = decoded([*write_scenes(tmp_path, seen)])[0, :, :1280].reshape(96, 10, -1).mean((0, 2))
    assert np.abs(10 * np.log10(means)).max() < 1


@pytest.mark.parametrize("overlap", [80, 0])
def test_regions_cross_the_joins_whole(tmp_path, overlap):
    seen = scenes(overlap)
    regions = saredge.regions([*write_scenes(tmp_path, seen)]).region.values
    alone = saredge.regions(ground().image).region.values
    own = footprints(scenes(0))
    crossing = 0
    for label in np.unique(ground().labels):
        core = ndimage.binary_erosion(ground().labels == label, iterations=4)
        if sum((core & each).sum() > 100 for each in own) > 1 and len(set(alone[core])) == 1:
            crossing += 1
            assert np.unique(regions[core], return_counts=True)[1].max() > 0.98 * core.sum()
    assert crossing >= 8


@pytest.mark.parametrize("overlap", [80, 0])
def test_water_crosses_the_joins_whole(tmp_path, overlap):
    found = saredge.water([*write_scenes(tmp_path, scenes(overlap, (0, 8, -6)))]).water.values == 1
    alone = saredge.water(ground().image).water.values == 1
    assert (found != water()).mean() < (alone != water()).mean() + 0.005
    for own in footprints(scenes(0)):
        assert found[own & ndimage.binary_erosion(water(), iterations=4)].mean() > 0.98
