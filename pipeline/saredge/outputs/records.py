"""Small files of a JSON header and path values, under a checksum."""

import json
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numcodecs import Zstd

from saredge.storage.location import Location
from saredge_kernels.arrays import Floats

CODEC = Zstd(level=1, checksum=True)


def write(where: Location, header: Any, arrays: Sequence[Floats] = ()) -> None:
    head = json.dumps([header, [array.shape for array in arrays]]).encode()
    body = (np.asarray(array, "<f4").tobytes() for array in arrays)
    where.write_bytes(CODEC.encode(b"".join([head, b"\n", *body])))


def read(where: Location) -> tuple[Any, list[Floats]] | None:
    """The header and arrays, or None if the file is missing or damaged."""
    try:
        stored = where.read_bytes()
    except FileNotFoundError:
        return None
    try:
        head, _, body = bytes(CODEC.decode(stored)).partition(b"\n")
        header, shapes = json.loads(head)
    except (RuntimeError, ValueError):
        return None
    parts = np.split(np.frombuffer(body, "<f4").copy(), np.cumsum([prod(s) for s in shapes]))
    return header, [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
