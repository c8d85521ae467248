"""The simulator's speckle, and the truth that the network learns from."""

import numpy as np
import pytest

from saredge import InputError
from saredge.simulation import coast, fields, speckle
from training.simulation.borders import REACH, nearest_border
from training.simulation.decoys import streaked_speckle, swell
from training.simulation.survey import decoy_scene, plain_scene, varied_scene


@pytest.mark.parametrize("correlation", [(0, 0), (0.3, 0.8)])
@pytest.mark.parametrize("looks", [1, 2.5, 4, 9, 100])
def test_speckle_has_its_looks_and_correlation(looks, correlation):
    noise = speckle((400, 400), looks, correlation, 0)
    assert noise.mean() == pytest.approx(1, abs=0.02)
    assert 1 / noise.var() == pytest.approx(looks, rel=0.06)
    lagged = [np.corrcoef(x[1:].ravel(), x[:-1].ravel())[0, 1] for x in (noise, noise.T)]
    assert lagged == pytest.approx(correlation, abs=0.03)


def test_streaked_speckle_loses_its_correlation_geometrically():
    noise = streaked_speckle((600, 600), 2, (0.8, 0), np.random.default_rng(0))
    assert (noise.mean(), noise.var()) == pytest.approx((1, 0.5), abs=0.03)
    lagged = [np.corrcoef(noise[k:].ravel(), noise[:-k].ravel())[0, 1] for k in (1, 5)]
    assert lagged == pytest.approx([0.8, 0.8**5], abs=0.03)


def test_swell_has_its_wavelength():
    energy = np.abs(np.fft.fft2(swell((200, 300), 10, 0.1, np.random.default_rng(0)))) ** 2
    frequency = np.hypot(np.fft.fftfreq(200)[:, None], np.fft.fftfreq(300))
    assert np.average(frequency, weights=energy) == pytest.approx(0.1, rel=0.03)


@pytest.mark.parametrize(("looks", "correlation"), [(0.5, (0, 0)), (1, (0, 0.95))])
def test_impossible_speckle_is_refused(looks, correlation):
    with pytest.raises(InputError, match="speckle needs"):
        speckle((8, 8), looks, correlation)


def test_neighbouring_fields_differ_by_their_contrast_and_the_truth_lies_between():
    scene = fields((256, 256), rng=0, contrast=(2, 12))
    jumps = np.abs(np.diff(10 * np.log10(scene.clean), axis=1))
    crossed = np.diff(scene.labels, axis=1) != 0
    assert 1.99 < jumps[crossed].min() < jumps[crossed].max() < 12.01
    assert (crossed[:-1] | (np.diff(scene.labels, axis=0) != 0)[:, :-1])[
        scene.truth[:-1, :-1]
    ].all()


@pytest.mark.parametrize("simulate", [plain_scene, decoy_scene, varied_scene, fields, coast])
def test_a_seed_fixes_a_scene(simulate):
    first, again, other = (simulate((64, 96), rng=np.random.default_rng(s)) for s in (1, 1, 2))
    np.testing.assert_array_equal(first.image, again.image)
    assert not np.array_equal(first.image, other.image, equal_nan=True)


def test_varied_scenes_are_usable_and_of_every_kind():
    scenes = [varied_scene((96, 96), np.random.default_rng(seed)) for seed in range(100)]
    valid = np.concatenate([scene.image[~np.isnan(scene.image)] for scene in scenes])
    assert 0 < valid.min() < valid.max() < np.inf
    crowding = np.array([(scene.distance < 1).mean() for scene in scenes])
    assert np.count_nonzero(crowding == 0) > 5
    assert np.count_nonzero(crowding > 0.2) > 5
    assert 10 < sum(np.isnan(scene.image).any() for scene in scenes) < 50


@pytest.mark.parametrize("levels", [(0, 3), (3, 0), (0, 0.2)])
def test_the_truth_gives_the_distance_and_the_brighter_side_of_a_visible_border(levels):
    down, across = np.mgrid[:128, :128] / 2 - 32
    radius = np.hypot(down, across)
    distance, angle = np.full((64, 64), REACH, np.float32), np.zeros((64, 64), np.float32)
    nearest_border((radius > 20).astype(np.int32), np.float32(levels), 0.45, 1.0, distance, angle)
    expected = np.minimum(np.abs(radius[::2, ::2] - 20), REACH) if max(levels) > 1 else REACH
    np.testing.assert_allclose(distance, expected, atol=0.35)
    outward = np.cos(angle - np.arctan2(down, across)[::2, ::2])[distance < 2]
    assert (outward * np.sign(levels[1] - levels[0]) > 0.9).all()
