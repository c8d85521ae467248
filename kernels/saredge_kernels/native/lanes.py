"""Straight-line vector code from plain Python.

A function under `@unrolled` runs once, at compile time, on symbolic vectors. It may loop over
tables, sets and dictionaries: only its arithmetic reaches the machine code. Every lane gets the
same instructions, so no result depends on a pixel's place in a vector.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from saredge_kernels.arrays import Floats
from saredge_kernels.native.processor import FEATURES

LANES = 16 if FEATURES.get("avx512f") else 8
"""One register. The other width made relaxation 20% slower, on either kind of processor."""
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGER = ir.IntType(64)


@dataclass(frozen=True)
class Lanes:
    """A symbolic vector of float32."""

    builder: Any
    value: Any

    def __add__(self, other: "Lanes | float") -> "Lanes":
        return self._apply(self.builder.fadd, other)

    def __mul__(self, other: "Lanes | float") -> "Lanes":
        return self._apply(self.builder.fmul, other)

    def __rtruediv__(self, other: float) -> "Lanes":
        return self._like(other)._apply(self.builder.fdiv, self)

    def at_least(self, other: "Lanes | float") -> "Lanes":
        return self.if_above(other, self, other)

    def at_most(self, other: "Lanes | float") -> "Lanes":
        return self._like(other).if_above(self, self, other)

    def if_above(
        self, other: "Lanes | float", yes: "Lanes | float", no: "Lanes | float"
    ) -> "Lanes":
        """`yes` in the lanes where this exceeds `other`, and `no` in the rest."""
        above = self.builder.fcmp_ordered(">", self.value, self._like(other).value)
        chosen = self.builder.select(above, self._like(yes).value, self._like(no).value)
        return Lanes(self.builder, chosen)

    def _like(self, other: "Lanes | float") -> "Lanes":
        return other if isinstance(other, Lanes) else Lanes(self.builder, _VECTOR([other] * LANES))

    def _apply(self, operation: Any, other: "Lanes | float") -> "Lanes":
        value = operation(self.value, self._like(other).value, flags=["contract"])
        return Lanes(self.builder, value)


@dataclass(frozen=True)
class Cursor:
    """A place in an array. Indexing reads or writes the vector that starts so far after it."""

    builder: Any
    pointer: Any

    def __getitem__(self, offset: int) -> Lanes:
        return Lanes(self.builder, self.builder.load(self._address(offset), align=4))

    def __setitem__(self, offset: int, lanes: Lanes) -> None:
        self.builder.store(lanes.value, self._address(offset), align=4)

    def _address(self, offset: int) -> Any:
        first = self.builder.gep(self.pointer, [_INTEGER(offset)])
        return self.builder.bitcast(first, _VECTOR.as_pointer())


def differing(pairs: Iterable[tuple[Lanes, Lanes]]) -> Any:
    """A symbolic integer, with a bit for each lane in which any pair differs."""
    mask = None
    for first, second in pairs:
        builder = first.builder
        differ = builder.fcmp_unordered("!=", first.value, second.value)
        mask = differ if mask is None else builder.or_(mask, differ)
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), _INTEGER)


def unrolled(function: Callable[..., Any]) -> Callable[[Floats, tuple[int, ...]], int]:
    """Turn a function of places, which may give an integer, into a kernel's `f(array, indices)`.

    The array is flat and contiguous. Nothing is checked against its bounds.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        indices = (builder.extract_value(arguments[1], i) for i in range(len(signature.args[1])))
        result = function(*(Cursor(builder, builder.gep(data, [index])) for index in indices))
        return _INTEGER(0) if result is None else result

    def declare(_context: Any, array: Any, indices: Any) -> Any:
        return types.int64(array, indices), generate

    return cast(Callable[[Floats, tuple[int, ...]], int], intrinsic(declare))
