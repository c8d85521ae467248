"""The network as a part: its size, its loading, its reach and its bits under any tiling."""

import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

from saredge.detectors.context.network import WEIGHTS, network
from saredge_kernels.context import network_input, network_output
from tests.engine.mosaics import assert_same, in_memory, patchwork, whole

LOADING = """
import os, sys, numpy, saredge
saredge.detect(numpy.ones((32, 32)), evidence="facet")
assert "onnxruntime" not in sys.modules
saredge.detect(numpy.ones((32, 32)), evidence="learned")
assert "onnxruntime" in sys.modules and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""


def test_the_weights_are_under_a_megabyte():
    assert len(WEIGHTS.read_bytes()) < 1e6


def test_the_runtime_loads_only_when_used_and_without_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    subprocess.run([sys.executable, "-c", LOADING], check=True)


def holed(shape, seed):
    image = patchwork(shape, seed)
    rows, columns = np.indices(shape)
    image[np.hypot(rows - 0.45 * shape[0] - 20 * seed, columns - shape[1] / 2) < 60] = np.nan
    image[np.random.default_rng(seed).random(shape) < 0.01] = np.nan
    return image


@pytest.mark.parametrize(
    ("image", "tile", "settings"),
    [
        (patchwork((421, 467)), 101, {}),
        (patchwork((421, 467)), 101, {"run_in": 0}),
        (holed((421, 467), 0), 77, {"context": False}),
        (np.stack([holed((401, 430), seed) for seed in range(3)]), 135, {"run_in": 0}),
        (np.log(holed((401, 430), 0)), 135, {"units": "linear"}),
        (holed((700, 811), 0), 203, {"scale": 5, "run_in": 0}),
        (np.stack([holed((150, 2500), seed) for seed in range(2)]), 301, {"scale": 20}),
    ],
    ids=["plain", "repaired", "nodata", "fused", "linear", "scale 5", "fused at scale 20"],
)
def test_any_tiling_gives_the_same_bits(image, tile, settings):
    settings = settings | {"evidence": "learned"}
    expected = whole(image, **settings)
    assert np.count_nonzero(expected["edges"] == 1) > 500
    assert_same(in_memory(image, tile=tile, workers=2, **settings), expected)


def test_a_lazy_image_gives_the_same_bits():
    image = holed((350, 390), 0)
    found = in_memory(da.from_array(image, (90, 170)), tile=150, evidence="learned")
    assert_same(found, whole(image, evidence="learned"))


@pytest.mark.parametrize("place", [160, 167, 175])
def test_a_pixel_changes_no_output_beyond_the_stated_reach(place):
    image = patchwork((336, 336))
    before = network()(network_input.contrasts(image))
    image[place, place] = 1e6
    changed = 4 * np.argwhere((network()(network_input.contrasts(image)) != before).any(axis=2))
    assert 40 < max(place - changed.min(), changed.max() + 3 - place) <= network().reach


def test_smoothing_is_the_mean_of_three_heights_on_the_tangent():
    rng = np.random.default_rng(0)
    height = rng.uniform(7, 10, (24, 28)).astype(np.float32)
    gx, gy = rng.standard_normal((2, 12, 14), np.float32)
    tangent = np.rint(2.5 * np.array([gx, -gy]) / np.hypot(gx, gy)).repeat(2, 1).repeat(2, 2)
    places = (np.indices(height.shape) + side * tangent for side in (-1, 0, 1))
    expected = sum(ndimage.map_coordinates(height, at, order=1, mode="nearest") for at in places)
    found = np.empty_like(height)
    network_output.smooth_along(height, gx, gy, found)
    np.testing.assert_allclose(found, expected / 3, atol=1e-4)
