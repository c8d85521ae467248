"""The loss and the optimiser."""

import torch
from torch import Tensor
from torch.nn import functional

from saredge_kernels.context.network_output import AXIS, CHANNELS, UNIT
from training.examples import Example
from training.network import Conv, Network

_IS_LOGIT = torch.arange(CHANNELS) < AXIS
_MOMENTUM, _MEMORY = 0.95, 0.995
_REFRESH = 200
"""Steps between two diagonalisations. At first they come at every power of two."""


def loss(network: Network, batch: Example) -> float:
    """The mean over a batch of the weighted cross-entropies and squared errors of direction."""
    codes, targets, weights = map(torch.from_numpy, batch)
    with torch.no_grad():
        output = network(codes)
    entropy = functional.binary_cross_entropy_with_logits(output, targets, reduction="none")
    terms = torch.where(_IS_LOGIT, entropy, (output / UNIT - targets) ** 2)
    return float((weights * terms).sum()) / len(codes)


class Learner:
    """Lowers `loss` by SOAP (Vyas and others, 2024): Adam along the axes of the gradients."""

    def __init__(self, network: Network) -> None:
        self.network, self.steps = network, 0
        self._layers = [_Layer(layer) for layer in network.modules() if isinstance(layer, Conv)]

    def step(self, batch: Example, rate: float) -> None:
        codes, targets, weights = map(torch.from_numpy, batch)
        self.network.zero_grad()
        output = self.network(codes)
        with torch.no_grad():  # The loss's slope, written out: a fifth of a step's time is saved.
            slope = output.sigmoid().sub_(targets)
            slope[..., AXIS:] = (output[..., AXIS:] / UNIT - targets[..., AXIS:]) * (2 / UNIT)
        output.backward(slope.mul_(weights))  # type: ignore[no-untyped-call]
        self.steps += 1
        with torch.no_grad():
            for layer in self._layers:
                layer.step(self.steps, rate)


class _Layer:
    """One convolution as a matrix whose last column is the bias, with its running moments."""

    def __init__(self, conv: Conv) -> None:
        self.conv = conv
        rows, columns = len(conv.weight), conv.weight[0].numel() + 1
        self.left, self.right = torch.zeros(rows, rows), torch.zeros(columns, columns)
        self.rows, self.columns = torch.eye(rows), torch.eye(columns)
        self.first, self.second = torch.zeros(2, rows, columns)

    def step(self, count: int, rate: float) -> None:
        weight, bias = self.conv.weight, self.conv.bias
        assert bias is not None and weight.grad is not None and bias.grad is not None
        gradient = torch.cat([weight.grad.flatten(1), bias.grad[:, None]], 1)
        if count < _REFRESH or count % 2:
            self.left.addmm_(gradient, gradient.T, beta=_MEMORY)
            self.right.addmm_(gradient.T, gradient, beta=_MEMORY)
        if count % _REFRESH == 0 or (count < _REFRESH and count.bit_count() == 1):
            momentum = self.rows @ self.first @ self.columns.T
            self.rows, self.columns = _axes(self.left), _axes(self.right)
            self.first = self.rows.T @ momentum @ self.columns
        turned = self.rows.T @ gradient @ self.columns
        self.first.lerp_(turned, 1 - _MOMENTUM)
        self.second.lerp_(turned * turned, 1 - _MEMORY)
        spread = (self.second / (1 - _MEMORY**count)).sqrt_()
        update = self.rows @ (self.first / (spread + 1e-3 * spread.mean() + 1e-20)) @ self.columns.T
        weight -= rate * update[:, :-1].reshape(weight.shape)
        bias -= rate * update[:, -1]


def _axes(moments: Tensor) -> Tensor:
    scaled = moments.double() / (moments.trace() + 1e-30)
    axes: Tensor = torch.linalg.eigh(scaled)[1].float()
    return axes
