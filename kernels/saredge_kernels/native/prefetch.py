"""`prefetch(row, j)` asks for a cache line ahead of time. It may lie outside the row."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LINE = 16
"""Floats in a cache line."""
_READ, _SECOND_LEVEL, _DATA = 0, 2, 1


def _declare(_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        operands = [address, *map(ir.IntType(32), (_READ, _SECOND_LEVEL, _DATA))]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, operands)

    return types.void(array, index), generate


prefetch: Any = intrinsic(_declare)
