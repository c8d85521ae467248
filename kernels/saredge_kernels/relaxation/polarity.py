"""One brighter side for each stretch of an edge on which the bands disagree.

Labels carry a polarity, and a contour breaks wherever that turns. Decided pixel by pixel, it turns
at random between bands of opposite contrast: F on a stack of six fell from 0.97 to 0.86.
"""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import larger
from saredge_kernels.jit import kernel

f32 = np.float32


@kernel
def vote(votes: Floats, energy: Floats, gx: Floats, gy: Floats) -> None:
    """Add a band's unit gradient, weighted by the square of its energy round each pixel."""
    for i in range(gx.shape[0]):
        across, down, weight, x, y = votes[0, i], votes[1, i], energy[i], gx[i], gy[i]
        for j in range(x.size):
            share = weight[j] * weight[j] / np.sqrt(larger(x[j] * x[j] + y[j] * y[j], f32(1e-20)))
            across[j] += share * x[j]
            down[j] += share * y[j]


@kernel
def follow(votes: Floats, gx: Floats, gy: Floats) -> None:
    """Turn the gradient round where it points against the votes."""
    for i in range(gx.shape[0]):
        across, down, x, y = votes[0, i], votes[1, i], gx[i], gy[i]
        for j in range(x.size):
            sign = f32(-1) if x[j] * across[j] + y[j] * down[j] < 0 else f32(1)
            x[j], y[j] = sign * x[j], sign * y[j]


@kernel
def suppress_flips(gx: Floats, gy: Floats, bend: Floats) -> None:
    """Allow no crest where the polarity flips along an edge: the slope changes sign there too."""
    for i in range(gx.shape[0] - 1):
        x, y, next_x, next_y, out = gx[i], gy[i], gx[i + 1], gy[i + 1], bend[i]
        for j in range(x.size - 1):
            down = x[j] * next_x[j] + y[j] * next_y[j]
            across = x[j] * x[j + 1] + y[j] * y[j + 1]
            out[j] = f32(1e20) if (down if abs(x[j]) > abs(y[j]) else across) < 0 else out[j]
