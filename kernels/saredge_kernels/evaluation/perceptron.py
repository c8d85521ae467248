"""A network of one hidden layer. Unlike BLAS, it gives a row the same bits wherever it stands."""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import exp, larger
from saredge_kernels.jit import kernel

f32 = np.float32

_LANES = 128


@kernel
def logistic(table: Floats, hidden: Floats, output: Floats) -> Floats:
    """1/(1 + exp(−max(x·hidden, 0)·output)) for each row x. Both layers' biases come last."""
    rows, features = table.shape
    out = np.empty(rows + _LANES, np.float32)
    block = np.zeros((features, _LANES), np.float32)
    unit, total = np.empty(_LANES, np.float32), np.empty(_LANES, np.float32)
    for first in range(0, rows, _LANES):
        for n in range(min(_LANES, rows - first)):
            for k in range(features):
                block[k, n] = table[np.uintp(first + n), k]
        total[:] = output[-1]
        for u in range(hidden.shape[1]):
            unit[:] = hidden[-1, u]
            for k in range(features):
                weight = hidden[k, u]
                for n in range(_LANES):
                    unit[n] += weight * block[k, n]
            weight = output[u]
            for n in range(_LANES):
                total[n] += weight * larger(unit[n], f32(0))
        for n in range(_LANES):
            out[np.uintp(first + n)] = f32(1) / (f32(1) + exp(-total[n]))
    return out[:rows]
