"""Voronoi cells of seeds that are sorted into a grid."""

import numpy as np

from saredge_kernels.arrays import Floats, Ints
from saredge_kernels.jit import kernel


@kernel
def nearest_seed(rows: Floats, columns: Floats, seeds: Floats, labels: Ints) -> None:
    """Number each point by its nearest seed among the nine squares round it.

    `seeds` is (grid rows, grid columns, seeds in a square, 2), and a square's side is 1.
    """
    height, width, count, _ = seeds.shape
    for i in range(labels.shape[0]):
        for j in range(labels.shape[1]):
            y, x = rows[i, j], columns[i, j]
            least, label = np.float32(np.inf), 0
            for r in range(max(int(y) - 1, 0), min(int(y) + 2, height)):
                for c in range(max(int(x) - 1, 0), min(int(x) + 2, width)):
                    for k in range(count):
                        dy, dx = seeds[r, c, k, 0] - y, seeds[r, c, k, 1] - x
                        distance = dy * dy + dx * dx
                        label = (r * width + c) * count + k if distance < least else label
                        least = min(least, distance)
            labels[i, j] = label
