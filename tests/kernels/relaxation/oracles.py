"""The paper's equations, written slowly and plainly in float64."""

from itertools import pairwise, product

import numpy as np
from scipy.linalg import null_space

from saredge_kernels.relaxation.iterate import FLOOR
from saredge_kernels.relaxation.labels import PATTERNS, dictionary

BLOCKS = np.array(PATTERNS).reshape(-1, 2, 2)
ARMS = (-1, 0), (0, 1), (1, 0), (0, -1)


def contrast(test):
    """The mean of a test's bright pixels less the mean of its dark ones (figure 2)."""
    bright = np.array(PATTERNS[2 * test + 1]) == 1
    return np.where(bright, 1 / bright.sum(), -1 / (~bright).sum())


def covariance(process):
    """What equation 1 gives a block's four pixels."""
    pixels = list(product((0, 1), repeat=2))
    lags = np.abs(np.subtract(np.array(pixels)[:, None], pixels))
    return process.variance * process.down ** lags[..., 0] * process.across ** lags[..., 1]


def integrals(pixels, model, test, delta, span=7.0):
    """Equation 6's I₋₁, I₀ and I₁, by quadrature over all four dimensions of the signal."""
    weights = contrast(test)
    basis = np.vstack([weights / (weights @ weights), null_space(weights[None]).T])
    others = np.array(list(product(np.linspace(-span, span, 19), repeat=3)))
    nodes, shares = np.polynomial.legendre.leggauss(20)
    signal, noise = (np.linalg.inv(covariance(p)) for p in (model.signal, model.noise))
    found = []
    for low, high in pairwise([-1.5 * span, -delta, delta, 1.5 * span]):
        sizes = low + (high - low) * (nodes + 1) / 2
        s = sizes[:, None, None] * basis[0] + others @ basis[1:]
        n = pixels - s
        density = np.exp(-0.5 * (s @ signal * s + n @ noise * n).sum(axis=-1))
        found.append((high - low) * shares @ density.sum(axis=1))
    return np.array(found)


def initial(integrals_by_test, ks):
    """Equations 5, 7, 8 and 13: the 13 probabilities."""
    values = [1.0]
    for these, k in zip(integrals_by_test, ks, strict=True):
        minus, none, plus = 1 / (np.array([[0, 1, 1], [k, 0, k], [1, 1, 0]]) @ these)
        values += [plus / none, minus / none]
    return np.array(values) / sum(values)


def conditional(arm):
    """Equation 11: P(centre | neighbour), from whether they agree on the side that they share."""

    def side(blocks, down, across):
        pair = blocks[:, (down + 1) // 2] if down else blocks[:, :, (across + 1) // 2]
        return pair[:, 1] - pair[:, 0]

    agree = side(BLOCKS, *arm)[:, None] == side(BLOCKS, -arm[0], -arm[1])
    return agree / agree.sum(axis=0)


def support(scheme, neighbours):
    """Equation 10, or equation 12 entry by entry. `neighbours` is (4, 13, blocks)."""
    if scheme == "probabilistic":
        return np.prod([13 * conditional(a) @ p for a, p in zip(ARMS, neighbours, strict=True)], 0)
    entries = np.array(sorted(dictionary(scheme)))
    terms = np.prod([13 * neighbours[arm][entries[:, arm + 1]] for arm in range(4)], axis=0)
    return np.array([terms[entries[:, 0] == label].mean(axis=0) for label in range(13)])


def iterate(scheme, probabilities):
    """Equation 9 on (13, rows, columns). The rim has no neighbours, and is lost."""
    _, rows, columns = probabilities.shape

    def shifted(down, across):
        window = probabilities[:, 1 + down : rows - 1 + down, 1 + across : columns - 1 + across]
        return window.reshape(13, -1)

    products = shifted(0, 0) * support(scheme, [shifted(*arm) for arm in ARMS])
    return np.maximum(products / products.sum(axis=0), FLOOR).reshape(13, rows - 2, columns - 2)
