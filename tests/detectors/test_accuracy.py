"""Each method keeps the F that benchmarks/accuracy.py measured, and traces a real shore."""

from functools import partial

import numpy as np
import pytest
import rasterio
from scipy import ndimage

import saredge
from harness import scored
from harness.peers import canny_f

SLACK = 0.005
MEASURED = [  # settings, and mean F on the simulated and on the public scenes
    ({"evidence": "learned"}, 0.930, 0.885),
    ({"evidence": "facet"}, 0.848, 0.791),
    ({"window": 11}, 0.631, 0.541),
    ({"method": "relaxation"}, 0.869, 0.807),
    ({"method": "zero-crossing"}, 0.783, 0.711),
    ({"method": "ratio"}, 0.773, 0.718),
    ({"method": "sobel"}, 0.793, 0.731),
    ({"method": "kirsch"}, 0.790, 0.728),
    ({"method": "nevatia"}, 0.800, 0.740),
]
TUNED_CANNY = {
    "1-look": (10, 3, 2),
    "1-look-curved": (9, 3, 1),
    "4-look": (5, -6, -1),
    "4-look-small": (-2, -3, 2),
    "4-look-correlated": (6, 4, 2),
    "flevoland": (-9, 12, -2),
}
"""What `harness.peers.tune_canny` finds on each public set."""


@pytest.fixture(scope="module")
def simulated():
    return scored.simulated()


def f_by_set(sets, **settings):
    return scored.f_by_set(partial(scored.edges_of, **settings), sets)


@pytest.mark.parametrize(("settings", "f"), [row[:2] for row in MEASURED], ids=str)
def test_f_on_simulated_scenes(simulated, settings, f):
    assert f_by_set(simulated, **settings)["mean"] >= f - SLACK


@pytest.mark.parametrize(("settings", "f"), [row[::2] for row in MEASURED], ids=str)
def test_f_on_the_public_scenes(data, settings, f):
    assert f_by_set(scored.load(data), **settings)["mean"] >= f - SLACK


@pytest.mark.parametrize("tidying", [{}, {"join": 10, "fragment": 20}], ids=["bare", "tidied"])
def test_relaxation_beats_its_local_test_alone(simulated, tidying):
    local = f_by_set(simulated, method="relaxation", relaxation="none", **tidying)
    assert f_by_set(simulated, method="relaxation")["mean"] > local["mean"]


def test_learned_evidence_beats_canny_tuned_with_the_truth_on_every_public_set(data):
    sets = scored.load(data)
    found = f_by_set(sets, evidence="learned")
    for name, scenes in sets.items():
        assert found[name] > canny_f(scenes, TUNED_CANNY[name]) + 0.03, name


@pytest.mark.parametrize(("evidence", "share"), [("facet", 0.9), ("learned", 0.78)])
def test_harveys_coast_is_traced(data, evidence, share):
    """The shore is where each row darkens fastest. A tenth of the pixels at random reach 0.4."""
    path, west_shore = data / "sar" / "s1-harvey-db.tif", np.s_[66:166, 110:150]
    with rasterio.open(path) as raster:
        slope = ndimage.gaussian_filter(raster.read(1), 3, order=(0, 1))[west_shore]
    seaward = np.arange(slope.shape[1]) - slope.argmin(axis=1, keepdims=True)
    edges = saredge.detect(path, band=1, evidence=evidence).edges.values[west_shore] == 1
    assert (edges & (abs(seaward) <= 2)).any(axis=1).mean() > share
    assert edges[seaward > 4].mean() < 0.05
