"""The recursions against the paper's equations, and against every path."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saredge.core.geometry import Box
from saredge.core.scene import Tile
from saredge.detectors.context.detector import Context
from saredge.detectors.gradient.thinning import Candidates
from saredge_kernels.context import paths
from saredge_kernels.context.paths import SPARE, G, H, Rule
from saredge_kernels.imaging.ridges import gather
from tests.kernels.context import oracle

shapes = st.tuples(st.integers(1, 9), st.integers(1, 9))
seeds = st.integers(0, 2**32 - 1)


@dataclass
class Drawn:
    """Random evidence for a whole image."""

    log_ratio: np.ndarray
    angle: np.ndarray
    valid: np.ndarray
    listed: np.ndarray

    @classmethod
    def of(cls, shape, seed, holes=0.0, unlisted=0.0):
        rng = np.random.default_rng(seed)
        valid = rng.random(shape) >= holes
        listed = valid & (rng.random(shape) >= unlisted)
        angle = np.where(listed, rng.uniform(0, 2 * np.pi, shape), np.nan)
        return cls(rng.normal(0.5, 2, shape), angle, valid, listed)

    def candidates(self, tile=None, window=None):
        fields = self.log_ratio, np.cos(self.angle), np.sin(self.angle), 0 * self.angle
        ridges = gather(self.listed, *(field.astype(np.float32) for field in fields))
        missing = np.where(self.valid, 0, 255).astype(np.uint8)
        missing = missing if missing.any() else np.empty((0, 0), np.uint8)
        return Candidates(Box.whole(self.valid.shape), ridges, missing)

    def ratio(self, prior, edge):
        return oracle.local_ratio(np.exp(self.log_ratio), prior, edge) * self.listed

    def swept(self, prior, rule, heading):
        found, (rows, columns) = self.candidates(), self.valid.shape
        values = np.empty((paths.SPARE + found.ridges.nx.size, 4), np.float32)
        paths.start_paths(found.ridges, rule, values)
        ratio = paths.local_ratio(found.ridges.value, prior, rule.edge)
        place = found.missing, columns, (0, 0, rows, columns)
        paths.sweep(found.ridges, ratio, *place, heading, rule, values, np.ones_like(ratio))
        return values[SPARE:, G], values[SPARE:, H]


@given(shapes, seeds, st.booleans(), st.sampled_from([1.0, 0.5, 3.0]), st.sampled_from([0, 0.3]))
def test_g_and_h_follow_equations_19_to_24(shape, seed, edge, power, holes):
    drawn, rule = Drawn.of(shape, seed, holes), Rule(edge, 0.1, 10.0, power)
    ratio = drawn.ratio(0.2, edge)
    down = oracle.upper(ratio, drawn.angle, drawn.valid, rule)[:2]
    turned = ratio[::-1, ::-1], drawn.angle[::-1, ::-1] + np.pi, drawn.valid[::-1, ::-1]
    up = [values[::-1, ::-1] for values in oracle.upper(*turned, rule)[:2]]
    for heading, expected in ((1, down), (-1, up)):
        for ours, theirs in zip(drawn.swept(0.2, rule, heading), expected, strict=True):
            np.testing.assert_allclose(ours, theirs[drawn.listed], rtol=2e-3)


@given(shapes, seeds, st.sampled_from([1.0, 0.1]), st.sampled_from([0, 0.3]))
def test_visiting_only_the_candidates_gives_the_whole_recursion(shape, seed, start, holes):
    drawn, rule = Drawn.of(shape, seed, holes, unlisted=0.5), Rule(True, 0.1, 10.0, 1.0, start)
    expected = oracle.upper(drawn.ratio(0.1, True), drawn.angle, drawn.valid, rule)[:2]
    for ours, theirs in zip(drawn.swept(0.1, rule, 1), expected, strict=True):
        np.testing.assert_allclose(ours, theirs[drawn.listed], rtol=1e-3)


@settings(max_examples=25)
@given(st.sampled_from([(1, 5), (4, 1), (3, 3), (3, 4), (4, 3), (2, 5)]), seeds, st.booleans())
def test_without_clamps_g_is_the_best_of_all_paths(shape, seed, edge):
    drawn, rule = Drawn.of(shape, seed), Rule(edge, 1e-30, 1e30, 1.0)
    ratio = drawn.ratio(0.2, edge)
    expected = [oracle.best_path(ratio, drawn.angle, pixel, rule) for pixel in np.ndindex(shape)]
    np.testing.assert_allclose(drawn.swept(0.2, rule, 1)[0], expected, rtol=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_the_decision_is_equation_4(seed):
    drawn = Drawn.of((14, 17), seed, holes=0.1 * (seed % 2))
    rules = Rule(True, 0.1, 10.0, 1.0), Rule(False, 0.1, 10.0, 1.0)
    edge, no_edge = (
        ratio * oracle.context(ratio, drawn.angle, drawn.valid, rule)
        for rule in rules
        for ratio in [drawn.ratio(0.3, rule.edge)]
    )
    detector = Context(drawn, ("edges",), boost=0, offset=0, prior=0.3, rules=rules, run_in=0)
    edges = detector.detect(Tile.whole(np.empty((14, 17), np.float32)))["edges"]
    assert {0, 1} <= set(edges.ravel())
    np.testing.assert_array_equal(edges, np.where(drawn.valid, edge > no_edge, 255))
