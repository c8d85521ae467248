"""Says which Dask bands a tile may compute for itself, one at a time.

`map_overlap` gives a tile all its bands at once, so memory grows with the dates: 64 of 2048 × 2048
took 3.3 GB. A tile that computes its own windows holds one, but computes its neighbours' chunks
again for its halo. That pays only for many bands in chunks that are small and not yet in memory.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

FEW = 4
"""So many bands are always exchanged. A chunk may be as deep, and be computed once for each."""
LARGEST_CHUNK = 2048**2


def pays(arrays: Sequence[Any]) -> bool:
    """Whether tiles should compute their own windows of these bands."""
    if len(arrays) <= FEW or any(prod(array.chunksize) > LARGEST_CHUNK for array in arrays):
        return False
    first, later = _first_chunk(arrays[0]), _first_chunk(arrays[FEW])
    deep = any(isinstance(key, tuple) for key in first.keys() & later.keys())
    return not (deep or any(map(_is_held, first.values())))


def _first_chunk(array: Any) -> dict[Any, Any]:
    """The tasks that make an array's first chunk."""
    return dict(array.dask.cull({(array.name, 0, 0)}))


def _is_held(task: Any) -> bool:
    """Whether a task stands for pixels that are in memory, here or on a cluster."""
    value = getattr(task, "value", task)
    return (isinstance(value, np.ndarray) and value.ndim > 1) or hasattr(value, "client")
