"""A network of one hidden layer. Unlike BLAS, it gives a row the same bits wherever it stands."""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import exp, larger
from saredge_kernels.jit import kernel

f32 = np.float32


@kernel
def logistic(table: Floats, hidden: Floats, output: Floats) -> Floats:
    """1/(1 + exp(−max(x·hidden, 0)·output)) for each row x. Both layers' biases come last."""
    out = np.empty(len(table), np.float32)
    units = np.empty(hidden.shape[1], np.float32)
    for n in range(len(table)):
        for unit in range(units.size):
            units[unit] = hidden[-1, unit]
        for k in range(table.shape[1]):
            x, weights = table[n, k], hidden[k]
            for unit in range(units.size):
                units[unit] += x * weights[unit]
        total = output[-1]
        for unit in range(units.size):
            total += larger(units[unit], f32(0)) * output[unit]
        out[n] = f32(1) / (f32(1) + exp(-total))
    return out
