"""The local tests and the iterations against the paper's equations."""

import numpy as np
import pytest
from scipy.special import log_ndtr, softmax

from saredge.detectors.relaxation.model import Process, QuadrupletTests, SignalModel
from saredge_kernels.relaxation.iterate import FLOOR, WIDTH, relax
from saredge_kernels.relaxation.labels import SCHEMES
from saredge_kernels.relaxation.quadruplets import initial_probabilities
from tests.kernels.relaxation import oracles

PAPERS = QuadrupletTests(
    SignalModel(Process(20.2, 0.96, 0.96), Process(4)), 4, 7, np.log([2e6] * 6)
)
SOFT = QuadrupletTests(SignalModel(Process(30, 0.5, 0.3), Process(4)), 4, 4, np.zeros(6))


def probabilities(blocks, decision):
    """From rows of four pixels."""
    a, b, c, d = np.transpose(blocks)
    return initial_probabilities(np.float32([b - a, c - a, d - b, d - c]), decision.tests)


def relaxed(image, decision, scheme, iterations, record=True):
    """The labels and the entropy of all but a rim of `iterations` blocks."""
    steps = np.float32([np.diff(image, axis=axis, append=np.nan) for axis in (0, 1)])
    shape = [side - 1 - 2 * iterations for side in image.shape]
    labels = np.empty((iterations + 1 if record else 1, *shape), np.uint8)
    entropy = np.empty(labels.shape if record else (0, 0, 0), np.float32)
    relax(steps, decision.tests, SCHEMES.index(scheme), iterations, labels, entropy)
    return labels, entropy


def noisy_bar(shape, seed=0):
    rows, columns = np.indices(shape)
    bar = abs(rows + 0.3 * columns - 0.8 * shape[0]) < 4
    return 10 * bar + np.random.default_rng(seed).normal(0, 2, shape)


@pytest.mark.parametrize("pixels", [(2.5, -0.5, 0.2, -1.0), (0.9, 1.3, 1.1, 0.6)])
def test_the_closed_form_equals_numerical_integration(pixels):
    model = SignalModel(Process(4, 0.6, 0.3), Process(2, 0.2, -0.1))
    ks = np.array([3, 3, 3, 3, 7, 7])
    integrals = [oracles.integrals(np.array(pixels), model, test, 1.2) for test in range(6)]
    found = probabilities([pixels], QuadrupletTests(model, 4, 1.2, np.log(ks)))
    np.testing.assert_allclose(found[:, 0], oracles.initial(integrals, ks), rtol=1e-4)


@pytest.mark.parametrize("spread", [1, 10, 100])
def test_the_tests_hold_far_into_the_tails(spread):
    blocks = np.random.default_rng(1).normal(0, spread, (200, 4))
    model = PAPERS.model
    means, delta = blocks @ model.weights.T / model.deviations, PAPERS.delta / model.deviations
    either = PAPERS.log_k + np.logaddexp(log_ndtr(means - delta), log_ndtr(-means - delta))
    odds = np.stack([either - log_ndtr(delta - means), either - log_ndtr(delta + means)], axis=2)
    expected = softmax(np.column_stack([np.zeros(200), odds.reshape(200, 12)]), axis=1)
    np.testing.assert_allclose(probabilities(blocks, PAPERS).T, expected, rtol=5e-3, atol=1e-15)


def test_an_enormous_step_keeps_its_label():
    found = probabilities(1e30 * np.array(oracles.PATTERNS[9:]), PAPERS)
    np.testing.assert_allclose(found.sum(axis=0), 1, rtol=1e-6)
    assert (found[0] < 1e-15).all()
    found = probabilities(1e4 * np.array(oracles.PATTERNS), PAPERS)
    assert found.argmax(axis=0).tolist() == list(range(13))


def test_the_derived_k_ties_each_pattern_with_no_edge():
    model = PAPERS.model
    decision = QuadrupletTests(model, 4, 7, model.tying_log_k(7, 8))
    found = probabilities(8 * np.array(oracles.PATTERNS[1:]), decision)
    np.testing.assert_allclose(found[1:].diagonal(), found[0], rtol=1e-3)


@pytest.mark.parametrize("decision", [PAPERS, SOFT], ids=["paper", "soft"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_iteration_equals_the_plain_one(scheme, decision):
    image, iterations = noisy_bar((23, 30)), 4
    image[10, 12] = np.nan
    blocks = np.lib.stride_tricks.sliding_window_view(image, (2, 2)).reshape(-1, 4)
    unknown = np.isnan(blocks).any(axis=1).reshape(22, 29)
    plain = np.maximum(probabilities(blocks, decision), FLOOR).reshape(13, 22, 29).astype(float)
    labels, entropy = relaxed(image, decision, scheme, iterations)
    for k in range(iterations + 1):
        plain[:, unknown] = 1
        middle = np.s_[
            ..., iterations - k : 22 - iterations - k, iterations - k : 29 - iterations - k
        ]
        p, known = plain[middle], ~unknown[middle]
        np.testing.assert_array_equal(labels[k], np.where(known, p.argmax(axis=0), 255))
        np.testing.assert_allclose(entropy[k][known], -(p * np.log2(p)).sum(0)[known], atol=2e-3)
        plain, unknown = oracles.iterate(scheme, plain), unknown[1:-1, 1:-1]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_skipping_settled_blocks_leaves_no_trace_of_the_strips_place(scheme):
    """A shift changes which blocks share a vector, and so which are skipped."""
    image = noisy_bar((70, WIDTH + 1))
    labels, entropy = relaxed(image, PAPERS, scheme, 15)
    shifted_labels, shifted_entropy = relaxed(image[1:, 3:], PAPERS, scheme, 15)
    np.testing.assert_array_equal(labels[:, 1:, 3:], shifted_labels)
    np.testing.assert_array_equal(entropy[:, 1:, 3:], shifted_entropy)
    np.testing.assert_array_equal(relaxed(image, PAPERS, scheme, 15, False)[0][0], labels[-1])


def test_a_strip_too_wide_for_the_buffers_is_refused():
    with pytest.raises(ValueError, match="too wide"):
        relaxed(np.zeros((4, WIDTH + 2)), PAPERS, "probabilistic", 1)
