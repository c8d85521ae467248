"""A U-Net that is trained with the rounding that its integer form will have."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from saredge_kernels.context import network_input, network_output

STEPS = 32
"""Codes in one unit of an input or an activation. Tensors here hold codes."""
WEIGHT_CODES = 63
"""Seven bits: with eight, the pairwise sums of AVX2's byte product can saturate."""


@dataclass(frozen=True)
class Level:
    """One resolution: its channels, and its kernels' sides before and after the coarser levels."""

    width: int
    before: tuple[int, ...]
    after: tuple[int, ...] = ()


LEVELS = Level(32, (3,), (3,)), Level(48, (3, 3), (3, 3)), Level(80, (3, 3, 3))
"""3,800 multiplications a pixel."""


class Conv(nn.Conv2d):
    """A convolution with rounded weights, whose result is rounded to a byte with this zero."""

    def __init__(self, inputs: int, width: int, side: int, stride: int = 1, zero: int = 0) -> None:
        super().__init__(inputs, width, side, stride, (side - stride) // 2)
        self.zero = zero
        nn.init.kaiming_normal_(self.weight, nonlinearity="linear" if zero else "relu")
        nn.init.zeros_(self.bias)
        if inputs == width and stride == 1:  # a start near the identity stands in for a skip
            self.weight.data.lerp_(1.4 * nn.init.dirac_(torch.empty_like(self.weight)), 0.5)

    def quantised(self) -> tuple[Tensor, Tensor]:
        """The weights' codes, and their step in each output channel."""
        weight = self.weight.detach()
        step = weight.abs().amax((1, 2, 3), keepdim=True) / WEIGHT_CODES
        return (weight / step).round(), step

    def unbounded(self, x: Tensor) -> Tensor:
        weight = self.weight + (torch.mul(*self.quantised()) - self.weight.detach())
        bias = STEPS * self.bias
        return functional.conv2d(x, weight.to(x.dtype), bias.to(x.dtype), self.stride, self.padding)

    def forward(self, x: Tensor) -> Tensor:
        y = functional.hardtanh(self.unbounded(x), -self.zero, 255 - self.zero)
        y.data.round_()  # the gradient passes straight through
        return y


class Stage(nn.Module):
    """One level, and inside it all the coarser ones."""

    def __init__(self, inputs: int, entry: int, levels: tuple[Level, ...]) -> None:
        super().__init__()
        level, width = levels[0], levels[0].width
        self.before = nn.Sequential(
            Conv(inputs, width, entry, stride=2), *(Conv(width, width, n) for n in level.before)
        )
        self.coarser = Stage(width, 2, levels[1:]) if levels[1:] else None
        self.up = Conv(levels[1].width, 4 * width, 1, zero=128) if levels[1:] else None
        self.after = nn.Sequential(*(Conv(width, width, side) for side in level.after))

    def reach(self, cell: int) -> int:
        """The sum of its kernels' radii in pixels, for input cells of this side."""
        entry, *rest = (layer.padding[0] for layer in (*self.before, *self.after))
        return cell * (entry + 2 * sum(rest)) + (
            self.coarser.reach(2 * cell) if self.coarser else 0
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        if self.coarser and self.up:
            x = functional.hardtanh(x + _spread(self.up(self.coarser(x))), 0, 255)
        return self.after(x)


def _spread(x: Tensor) -> Tensor:
    """Four groups of channels become the four pixels of a cell."""
    count, channels, rows, columns = x.shape
    cells = x.permute(0, 2, 3, 1).reshape(count, rows, columns, 2, channels // 2).transpose(2, 3)
    return cells.reshape(count, 2 * rows, 2 * columns, channels // 4).permute(0, 3, 1, 2)


class Network(nn.Module):
    """From the bytes of `contrasts` to the values of `outputs`, both with the channels last."""

    def __init__(self, levels: tuple[Level, ...], entry: int = 4) -> None:
        super().__init__()
        self.body = Stage(network_input.CHANNELS, entry, levels)
        self.head = Conv(levels[0].width, 48, 1, zero=network_output.ZERO)
        self.head.weight.data *= 0.3
        self.head.bias.data[: network_output.AXIS] = -1

    @property
    def grid(self) -> int:
        """The side of the coarsest level's cells, in pixels."""
        return 2 << sum(isinstance(module, Stage) for module in self.modules())

    @property
    def reach(self) -> int:
        """How far an output pixel depends on the image round it."""
        return self.grid - 1 + self.body.reach(2) + network_input.REACH

    def forward(self, codes: Tensor) -> Tensor:
        x = codes.to(torch.bfloat16) - network_input.ZERO
        y = self.head.unbounded(self.body(x.permute(0, 3, 1, 2)))
        return y.permute(0, 2, 3, 1)[..., : network_output.CHANNELS].float() / network_output.STEPS
