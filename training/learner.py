"""The loss and the optimiser."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from saredge_kernels.context import network_input
from saredge_kernels.context.network_output import AXIS, CHANNELS, NEAR, RIDGE, SIDE, UNIT
from training.network import Network

DIRECTION_WEIGHTS = 0.25, 0.1
"""Of the axis and of the side, beside the two cross-entropies."""


def losses(output: Tensor, inputs: Tensor, targets: Tensor) -> Tensor:
    """Each example's cross-entropy of ridge and of nearness, and squared error of direction."""
    target = targets / 255
    cells = (inputs[:, None, :, :, network_input.VALID] > network_input.ZERO).float()
    # A block beside valid pixels counts too: thinning reads it.
    valid = functional.max_pool2d(cells, 4, 2, 1)[:, 0, :, :, None]
    entropy = functional.binary_cross_entropy_with_logits(
        output[..., :AXIS], target[..., :AXIS], reduction="none"
    )
    error = (output[..., AXIS:] / UNIT - (2 * target[..., AXIS:CHANNELS] - 1)) ** 2
    error = error * target[..., CHANNELS:].repeat(1, 1, 1, 4)
    means = (torch.cat([entropy, error], -1) * valid).mean((1, 2))
    axis, side = means[:, AXIS:SIDE].mean(1), means[:, SIDE:].mean(1)
    direction = DIRECTION_WEIGHTS[0] * axis + DIRECTION_WEIGHTS[1] * side
    parts = torch.stack([2 * means[:, RIDGE:NEAR].mean(1), means[:, NEAR:AXIS].mean(1), direction])
    # Without this, the most crowded scenes would take most of the network.
    return parts.T / (0.5 + 2.5 * target[..., NEAR:AXIS].mean((1, 2, 3)))[:, None]


class Learner:
    """Trains the kernels by Muon (orthogonalised momentum) and the biases by Adam."""

    def __init__(self, network: Network, batch: list[Tensor], decay: float = 0.02) -> None:
        """`batch` holds inputs and targets, which the caller overwrites before each step."""
        self.network, self.batch, self.decay = network, batch, decay
        device = batch[0].device
        self.rate = torch.zeros((), device=device)
        self.loss = torch.zeros(3, device=device)
        self._kernels = [p for p in network.parameters() if p.ndim > 1]
        widest = max(len(p) for p in self._kernels), max(p[0].numel() for p in self._kernels)
        # Zero padding lets one batched product orthogonalise every layer.
        self._gradients = torch.zeros((len(self._kernels), *widest), device=device)
        self._momentum = torch.zeros_like(self._gradients)
        biases = [p for p in network.parameters() if p.ndim == 1]
        cuda = device.type == "cuda"
        self._adam = torch.optim.Adam(biases, self.rate, (0.9, 0.99), fused=cuda, capturable=cuda)
        self.step: Callable[[], None] = _recorded(self._step) if cuda else self._step

    def _step(self) -> None:
        self.network.zero_grad()
        loss = losses(self.network(self.batch[0]), *self.batch).mean(0)
        loss.sum().backward()
        with torch.no_grad():
            self.loss.lerp_(loss, 0.002)
            self._adam.step()
            self._muon()

    def _muon(self) -> None:
        for slot, kernel in zip(self._gradients, self._kernels, strict=True):
            _part(slot, kernel).copy_(kernel.grad)
        self._momentum.lerp_(self._gradients, 0.05)
        updates = _orthogonal(self._gradients.lerp(self._momentum, 0.95)).float() * self.rate
        torch._foreach_mul_(self._kernels, 1 - self.decay * self.rate)
        for slot, kernel in zip(updates, self._kernels, strict=True):
            kernel -= _part(slot, kernel)


def _part(slot: Tensor, kernel: Tensor) -> Tensor:
    return slot[: len(kernel), : kernel[0].numel()].view(kernel.shape)


def _orthogonal(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, with the coefficients of Jordan and others' Muon."""
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).bfloat16()
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """The step as a CUDA graph: a network this small is otherwise bound by kernel launches."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        step()
    return graph.replay
