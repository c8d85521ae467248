"""Moves the pixels of traced chains to the sub-pixel position of their edge."""

import numpy as np

from saredge_kernels.arrays import Bytes, Doubles, Longs
from saredge_kernels.jit import kernel


@kernel
def on_edges(
    pixels: Longs, width: int, directions: Bytes, offsets: Bytes, normals: Doubles, shifts: Doubles
) -> Doubles:
    """Each pixel's (column, row) = centre + shift × normal, from tables of the layers' bytes."""
    points = np.empty((len(pixels), 2))
    for i in range(len(pixels)):
        row, shift = pixels[i] // width, shifts[offsets[i]]
        points[i, 0] = pixels[i] - row * width + 0.5 + normals[directions[i], 0] * shift
        points[i, 1] = row + 0.5 + normals[directions[i], 1] * shift
    return points


@kernel
def orient(points: Doubles, bounds: Longs, directions: Bytes, normals: Doubles, side: int) -> None:
    """Reverse each line along which side × Σ normal × step is negative."""
    for line in range(len(bounds) - 1):
        first, last, leftward = bounds[line], bounds[line + 1] - 1, 0.0
        for i in range(first, last):
            x = normals[directions[i], 0] + normals[directions[i + 1], 0]
            y = normals[directions[i], 1] + normals[directions[i + 1], 1]
            leftward += x * (points[i + 1, 1] - points[i, 1])
            leftward -= y * (points[i + 1, 0] - points[i, 0])
        for k in range((last - first + 1) // 2 if side * leftward < 0 else 0):
            for axis in range(2):
                ends = points[first + k, axis], points[last - k, axis]
                points[last - k, axis], points[first + k, axis] = ends
