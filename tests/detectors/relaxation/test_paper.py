"""The paper's own form: raw pixels, its settings and its disc."""

import json

import numpy as np
import pytest

import saredge
from harness.relaxation import PAPER, disc, specks
from saredge.products.evaluation.truth import Matches, match
from saredge_kernels.relaxation.labels import PATTERNS, SCHEMES
from tests import scenes


def f_on_discs(relaxation):
    total = Matches()
    for image, truth in map(disc, range(5)):
        total += match(
            saredge.detect(image, **PAPER, relaxation=relaxation).edges.values, truth, 1.5
        )
    return total.f


def calibration(image, **settings):
    return json.loads(saredge.detect(image, **settings).attrs["saredge"])["calibration"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_13_iterations_find_the_disc_and_beat_the_local_test(scheme):
    assert f_on_discs(scheme) >= max(0.90, f_on_discs("none") + 0.03)


def test_the_clean_dictionary_leaves_fewer_specks():
    image = disc(0)[0]
    image[5:95:8, [6, 93]] += 12
    plain, clean = (
        specks(saredge.detect(image, **PAPER, relaxation=scheme).edges.values)
        for scheme in ("dictionary", "dictionary-clean")
    )
    assert plain >= 15
    assert clean <= plain / 3


def test_labels_and_pixels_of_a_clean_square():
    image = np.zeros((12, 14))
    image[3:8, 4:10] = 20
    result = saredge.detect(image, **PAPER, layers="edges,label")
    for i, j in np.ndindex(11, 13):
        block = tuple(image[i : i + 2, j : j + 2].ravel() > 0)
        assert result.label.values[i, j] == (0 if all(block) else PATTERNS.index(block))
    assert (result.label.values[-1] == 255).all() and (result.label.values[:, -1] == 255).all()
    image[4:7, 5:9] = 0
    np.testing.assert_array_equal(result.edges, image > 0)


def test_signal_and_noise_are_measured():
    found = calibration(disc(0)[0], method="relaxation", quadruplets="pixels", units="linear")
    signal, noise = found["model"]["signal"], found["model"]["noise"]
    assert signal["variance"] == pytest.approx(20.2, rel=0.1)
    assert noise["variance"] == pytest.approx(4, rel=0.15)
    assert signal["down"] == pytest.approx(0.96, abs=0.025)


def test_derived_delta_and_k_find_the_disc():
    image, truth = disc(0)
    edges = saredge.detect(image, method="relaxation", quadruplets="pixels", units="linear").edges
    assert match(edges.values, truth, 1.5).f > 0.9


def test_given_constants_reach_their_tests():
    found = calibration(disc(0)[0], **PAPER | {"k": 1e6, "k_straight": 5e5, "rho": "0.9,0.8"})
    np.testing.assert_allclose(np.exp(found["log_k"]), [1e6] * 4 + [5e5] * 2)
    assert found["model"]["signal"] == {"variance": 20.2, "down": 0.9, "across": 0.8}
    assert found["delta"] == 7


def test_convergence_counts_the_labels_that_change():
    image = disc(0)[0]
    history = saredge.convergence(image, **PAPER)
    first, second = (
        saredge.detect(image, **PAPER | {"iterations": n}, layers="label").label for n in (0, 1)
    )
    assert history.attrs["blocks"] == 99 * 99
    assert history.iteration.values.tolist() == list(range(14))
    assert history.changed[1] == np.count_nonzero(first != second) > 10 * history.changed[13]
    assert history.entropy[13] < history.entropy[0] / 20


@pytest.mark.parametrize(
    ("call", "bands", "settings", "cause"),
    [
        ("detect", 2, {"quadruplets": "pixels"}, "tests one band"),
        ("detect", 1, {"quadruplets": "pixels", "scale": 3}, "scale = 3.0 needs"),
        ("detect", 1, {"quadruplets": "pixels", "tune": True}, "tune needs"),
        ("detect", 1, {"delta": 1e30}, "check its units"),
        ("detect", 1, {"rho": 1.0}, "rho = 1.0"),
        ("detect", 1, {"iterations": 65}, "iterations = 65"),
        ("convergence", 1, {"method": "context"}, "does not iterate"),
    ],
)
def test_refusals_name_the_cause(call, bands, settings, cause):
    image = [scenes.step((64, 64), seed=seed) for seed in range(bands)]
    with pytest.raises(saredge.InputError, match=cause):
        getattr(saredge, call)(image, **{"method": "relaxation"} | settings)


def test_convergence_follows_a_tuned_method_and_leaves_nodata_out():
    image = scenes.step((64, 64))
    image[:10] = np.nan
    history = saredge.convergence(image, tune=True, iterations=3)
    assert history.attrs["blocks"] == 53 * 63
    assert history.entropy[3] < history.entropy[0]
