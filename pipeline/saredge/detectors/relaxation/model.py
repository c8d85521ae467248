"""The statistical model behind the quadruplet tests: a Gaussian signal in Gaussian noise."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from saredge_kernels.arrays import Doubles
from saredge_kernels.relaxation.labels import PATTERNS, PIXELS, SIDES
from saredge_kernels.relaxation.quadruplets import Tests

_BRIGHT = np.array(PATTERNS[1::2], float)
_STRAIGHT = _BRIGHT.sum(axis=1) == 2
CONTRASTS = np.array(
    [bright / bright.sum() - (1 - bright) / (1 - bright).sum() for bright in _BRIGHT]
)
"""Each test's contrast: the mean of its bright pixels less the mean of its dark ones."""
_STEPS = np.array([[(pixel == q) - (pixel == p) for pixel in PIXELS] for p, q in SIDES], float)


@dataclass(frozen=True)
class Process:
    """The separable autoregression of equation 1."""

    variance: float
    down: float = 0.0
    across: float = 0.0
    """The correlation of neighbours."""

    @cached_property
    def covariance(self) -> Doubles:
        """The covariance of a quadruplet's four pixels."""
        down, across = ([[1, rho], [rho, 1]] for rho in (self.down, self.across))
        return np.asarray(self.variance * np.kron(down, across), np.float64)


@dataclass(frozen=True)
class SignalModel:
    """Signal and noise under which each contrast is Gaussian, so equation 6 has a closed form."""

    signal: Process
    noise: Process

    @cached_property
    def weights(self) -> Doubles:
        """The (6, 4) weights that give each contrast's posterior mean from the four pixels."""
        signal, noise = self.signal.covariance, self.noise.covariance
        return np.asarray(np.linalg.solve(signal + noise, signal @ CONTRASTS.T).T, np.float64)

    @cached_property
    def deviations(self) -> Doubles:
        """Each contrast's posterior standard deviation."""
        variances: Doubles = np.diag(self.weights @ self.noise.covariance @ CONTRASTS.T)
        return np.sqrt(variances)

    @cached_property
    def unit(self) -> float:
        """The noise's standard deviation in the straight contrasts."""
        straight = CONTRASTS[_STRAIGHT]
        return math.sqrt(np.diag(straight @ self.noise.covariance @ straight.T).mean())

    def tying_log_k(self, delta: float, height: float) -> Doubles:
        """Each test's ln K that makes its pattern, seen at that height, as likely as no edge."""
        means = height * (self.weights * _BRIGHT).sum(axis=1)
        spans = zip(means / self.deviations, delta / self.deviations, strict=True)
        return np.array(
            [_log_tail(m - d) - np.logaddexp(_log_tail(d - m), _log_tail(d + m)) for m, d in spans]
        )


@dataclass(frozen=True)
class QuadrupletTests:
    """A model with the constants of its six tests."""

    model: SignalModel
    threshold: float
    """The step, in noise deviations, on which strength is centred."""
    delta: float
    log_k: Doubles

    @cached_property
    def tests(self) -> Tests:
        """The kernel's tables, on a block's steps: no contrast depends on the block's mean."""
        deviations = self.model.deviations
        weights = self.model.weights @ np.linalg.pinv(_STEPS) / deviations[:, None]
        tables = weights, self.delta / deviations, self.log_k
        return Tests(*(np.ascontiguousarray(table, np.float32) for table in tables))

    @property
    def summary(self) -> dict[str, Any]:
        return {"model": asdict(self.model), "delta": self.delta, "log_k": self.log_k.tolist()}


def given_log_k(derived: Doubles, k: float | None, k_straight: float | None) -> Doubles:
    """Each test's ln K: that given for its kind, or that given for all, or the derived one."""
    log_k = derived if k is None else np.full_like(derived, math.log(k))
    return log_k if k_straight is None else np.where(_STRAIGHT, math.log(k_straight), log_k)


def _log_tail(x: float) -> float:
    """ln Φ(−x). Beyond 30, where erfc nears underflow, Mills's ratio is 1/x to 0.1%."""
    if x < 30:
        return math.log(math.erfc(x / math.sqrt(2)) / 2)
    return -x * x / 2 - math.log(x * math.sqrt(2 * math.pi))
