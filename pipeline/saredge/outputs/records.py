"""Small files of a JSON header and arrays, under a checksum."""

import json
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numcodecs import Zstd

from saredge.core.scene import Raw
from saredge.storage.location import Location

CODEC = Zstd(level=1, checksum=True)


def write(where: Location, header: Any, arrays: Sequence[Raw] = ()) -> None:
    where.write_bytes(encode(header, arrays))


def encode(header: Any, arrays: Sequence[Raw] = ()) -> bytes:
    head = json.dumps([header, [(array.dtype.str, array.shape) for array in arrays]]).encode()
    body = (array.tobytes() for array in arrays)
    return bytes(CODEC.encode(b"".join([head, b"\n", *body])))


def read(where: Location) -> tuple[Any, list[Raw]] | None:
    """The header and arrays, or None if the file is missing or damaged."""
    try:
        stored = where.read_bytes()
    except FileNotFoundError:
        return None
    try:
        head, _, body = bytes(CODEC.decode(stored)).partition(b"\n")
        header, forms = json.loads(head)
    except (RuntimeError, ValueError):
        return None
    arrays, start = [], 0
    for dtype, shape in forms:
        arrays.append(np.frombuffer(body, dtype, prod(shape), start).reshape(shape).copy())
        start += arrays[-1].nbytes
    return header, arrays
