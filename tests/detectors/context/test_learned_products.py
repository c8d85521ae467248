"""The learned evidence on what processors deliver: filters, swell, rims, stretches and stacks."""

import io
from itertools import combinations

import numpy as np
import pytest
import rasterio
from PIL import Image
from scipy import fft, ndimage

import saredge
from saredge.detectors.context.grain import halvings
from saredge.products.evaluation.truth import Matches, match
from saredge.simulation import fields
from tests.scenes import flat, step
from training.simulation.processing import lee_filter

QUIET = 0.001
SHAPE = 384, 384
ROWS, COLUMNS = np.indices(SHAPE)
WEDGE = ROWS > 150 + 0.4 * COLUMNS


def edges_of(image, **settings):
    return saredge.detect(image, evidence="learned", layers="edges", **settings).edges.values == 1


def oversampled(shape, factor, seed=0):
    """One look through an aperture that fills this fraction of the band on each axis."""
    aperture = np.outer(*(np.abs(fft.fftfreq(side)) < 0.5 / factor for side in shape))
    white = np.random.default_rng(seed).standard_normal((shape[0], 2 * shape[1])).view(complex)
    return np.abs(fft.ifft2(aperture * white)).astype(np.float32) ** 2


def test_empty_dates_change_no_bit():
    dates = [step((128, 128), 1, seed=seed) for seed in range(3)]
    empty = np.full((128, 128), np.nan, np.float32)
    for full in dates[:1], dates:
        expected = saredge.detect(full, evidence="learned")
        found = saredge.detect([empty, full[0], empty, *full[1:], empty], evidence="learned")
        assert (expected.edges == 1).sum() > 100
        assert found.equals(expected)


@pytest.mark.parametrize("lost", [np.s_[:], np.s_[:, 100:]], ids=["whole", "half"])
def test_speckle_is_quiet_with_half_its_dates_missing(lost):
    dates = [2 ** (seed % 3) * flat((208, 208), seed=seed) for seed in range(30)]
    for date in dates[::2]:
        date[lost] = np.nan
    assert edges_of(dates).sum() < 10


@pytest.mark.parametrize(("count", "scenes"), [(12, 5), (128, 1)])
def test_many_dates_are_as_good_as_their_mean(count, scenes):
    fused = mean = Matches()  # one scene's F scatters by 0.005 either way
    for index in range(scenes):
        scene = fields((256, 256), rng=index, contrast=(0.4, 1.5))
        dates = [scene.clean * flat(looks=1, seed=count * index + k) for k in range(count)]
        mean += match(edges_of(np.mean(dates, axis=0), units="intensity"), scene.truth)
        fused += match(edges_of(dates), scene.truth)
    assert fused.f > mean.f - 0.005 > 0.7


def test_a_flood_on_one_date_of_twenty_is_found():
    dates = [step((128, 128), db=-8 * (seed == 5), seed=seed) for seed in range(20)]
    assert edges_of(dates)[:, 61:67].any(axis=1).mean() > 0.95


@pytest.mark.parametrize("refined", [False, True])
@pytest.mark.parametrize(("looks", "correlation"), [(1, 0), (4, 0), (4, 0.6)])
def test_filtered_speckle_is_quiet_and_its_step_is_found(looks, correlation, refined):
    image = flat(SHAPE, looks, (correlation, correlation))
    assert edges_of(lee_filter(image, 7, 1 / looks, refined)).mean() <= QUIET
    stepped = lee_filter(image * np.where(COLUMNS < 192, 1, 4), 7, 1 / looks, refined)
    assert edges_of(stepped)[:, 188:196].any(axis=1).mean() > 0.95


def test_a_mosaic_may_mix_correlations():
    image = np.where(WEDGE, flat(SHAPE, 4, (0.7, 0.7)), flat(SHAPE, 4, seed=1))
    assert edges_of(image).mean() <= QUIET


@pytest.mark.parametrize("looks", [1, 4, 30])
def test_a_slope_is_quiet(looks):
    assert edges_of(flat(SHAPE, looks) * 10 ** (COLUMNS / 250)).mean() <= QUIET


@pytest.mark.parametrize("angle", [0, 0.6])
@pytest.mark.parametrize("wavelength", [16, 25, 40])
def test_long_swell_is_quiet(wavelength, angle):
    phase = 2 * np.pi * (np.cos(angle) * COLUMNS + np.sin(angle) * ROWS) / wavelength
    assert edges_of(flat(SHAPE) * 10 ** (np.sin(phase) / 10)).mean() <= QUIET


@pytest.mark.parametrize("gain", [2, 4, 10])
def test_rows_of_interference_are_quiet(gain):
    image = flat(SHAPE)
    image[11::37] *= gain
    assert edges_of(image).mean() <= QUIET


def darkened(width):
    depth = ndimage.distance_transform_edt(~WEDGE)
    return lambda amplitude: amplitude * np.minimum(depth / (width + 1), 1)


def warped(resampling):
    def warp(amplitude):
        picture = Image.fromarray((amplitude * ~WEDGE).astype(np.float32))
        return np.rint(picture.resize((300, 300), resampling).resize(SHAPE, resampling)).clip(0)

    return warp


def compressed(amplitude):
    file = io.BytesIO()
    Image.fromarray((amplitude * ~WEDGE).clip(0, 255).astype(np.uint8)).save(file, "JPEG")
    return np.asarray(Image.open(file))


@pytest.mark.parametrize(
    "spoil",
    [darkened(2), darkened(5), warped(Image.LANCZOS), warped(Image.BICUBIC), compressed],
    ids=["2 pixels", "5 pixels", "Lanczos", "cubic", "JPEG"],
)
def test_a_spoilt_rim_is_no_edge_and_a_step_runs_up_to_it(spoil):
    amplitude = spoil(60 * np.sqrt(step(SHAPE)))
    edges = edges_of(np.where(amplitude > 0, amplitude, np.nan), units="amplitude")
    rim = np.abs(ROWS - 150 - 0.4 * COLUMNS) < 10
    assert np.delete(edges & rim, np.s_[186:198], axis=1).any(axis=0).mean() < 0.05
    assert edges[: 227 - 6, 189:195].any(axis=1)[-20:].mean() > 0.9


@pytest.mark.parametrize(("factor", "expected"), [(1, 0), (2, 0), (3, 1), (4, 1), (8, 2)])
def test_the_grain_chooses_the_halvings(factor, expected):
    assert halvings([oversampled((256, 256), factor)]) == expected


@pytest.mark.parametrize(("looks", "correlation"), [(1, 0), (1, 0.4), (4, 0.5), (5, 0.7)])
def test_small_fields_are_not_taken_for_grain(looks, correlation):
    scene = fields((256, 256), looks, (correlation,) * 2, 1, size=15, contrast=(3, 12))
    assert halvings([scene.image]) == halvings([scene.clean]) == 0


@pytest.mark.parametrize("width", [5, 9])
def test_nor_are_stripes(width):
    stripes = (ROWS + 25 * np.sin(COLUMNS / 30) + 0.3 * COLUMNS) // width % 2
    assert halvings([flat(SHAPE) * np.float32(10 ** (0.8 * stripes))]) == 0


@pytest.mark.parametrize("order", [0, 1, 3])
def test_an_enlarged_image_is_halved(order):
    assert halvings([ndimage.zoom(flat((96, 96), 1), 4, order=order).clip(1e-3)]) in (1, 2)


@pytest.mark.parametrize("factor", [3, 4])
def test_a_shore_under_oversampled_speckle_is_whole_and_alone(factor):
    inland = COLUMNS - 192 - 25 * np.sin(ROWS / 40)
    edges = edges_of(oversampled(SHAPE, factor) * np.where(inland > 0, 4, 1))
    assert (edges & (np.abs(inland) < 6)).any(axis=1).mean() > 0.95
    assert edges[np.abs(inland) > 10].mean() <= QUIET


def forms(decibels):
    low, high = np.percentile(decibels, [0.1, 99.9])
    return [
        10 ** (decibels / 10),
        10 ** (decibels / 20),
        np.rint((decibels + 50) * 100).clip(1).astype(np.uint16),
        np.rint(255 * (decibels - low) / (high - low)).clip(0, 255).astype(np.uint8),
    ]


def least_agreement(images):
    return min(match(*pair).f for pair in combinations(map(edges_of, images), 2))


@pytest.mark.parametrize("looks", [1, 4])
def test_every_stretch_of_a_scene_gives_nearly_the_same_edges(looks):
    assert least_agreement(forms(10 * np.log10(fields(SHAPE, looks, rng=0).image) - 15)) >= 0.9


@pytest.mark.parametrize("name", ["s1-harvey-db", "s1-20m-db"])
def test_so_does_every_stretch_of_a_real_scene(data, name):
    with rasterio.open(data / "sar" / f"{name}.tif") as raster:
        assert least_agreement(forms(raster.read(1).clip(-45))) >= 0.9


def test_counts_of_single_look_intensity_need_no_flags(data):
    path = data / "water" / "kompsat-1.tif"
    assert np.array_equal(edges_of(path), edges_of(path, units="intensity", scale=4.8))
