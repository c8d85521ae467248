"""Lazy layers that read as real values, and are packed again at no cost.

To write a packed variable, xarray shifts, scales, fills, rounds and casts it. On the pixels, that
cost as much as finding the edges. Here those steps work on a table of 256 values.
"""

# mypy: allow-untyped-calls

import operator
from collections.abc import Callable
from functools import partial, partialmethod
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from saredge_kernels.arrays import Bytes


def coded(codes: Any, table: NDArray[Any]) -> Any:
    """The Dask array `table[codes]`."""
    if table.dtype == np.uint8 and np.array_equal(table, np.arange(256)):
        return codes
    plain = codes.map_blocks(partial(_look_up, table), meta=np.empty((0, 0), table.dtype))
    array = _Coded(plain.dask, plain.name, plain.chunks, plain.dtype)
    array.codes, array.table, array.first_name = codes, table, plain.name
    return array


class _Coded(da.Array):
    """Any other operation gives a plain Dask array, from the values."""

    codes: Any
    table: NDArray[Any]
    first_name: str
    """Assigning to a pixel changes `name`, and the table then no longer holds."""

    def _by_table(self, function: Callable[..., Any], *operands: Any) -> Any:
        """The result of a pixelwise function, if each operand is a number or has these codes."""
        tables = [each.table if self._shares_codes(each) else each for each in operands]
        if not all(self._shares_codes(each) or _is_number(each) for each in operands):
            return None
        with np.errstate(all="ignore"):
            return coded(self.codes, function(*tables))

    def _shares_codes(self, other: object) -> bool:
        intact = isinstance(other, _Coded) and other.name == other.first_name
        return intact and other.codes is self.codes  # type: ignore[attr-defined]

    def _operate(self, function: Callable[..., Any], *others: Any) -> Any:
        result = self._by_table(function, self, *others)
        if result is None:
            return getattr(super(), f"__{function.__name__}__")(*others)
        return result

    __sub__ = partialmethod(_operate, operator.sub)
    __truediv__ = partialmethod(_operate, operator.truediv)
    __invert__ = partialmethod(_operate, operator.invert)

    def astype(self, dtype: Any, **options: Any) -> Any:
        result = self._by_table(lambda table: table.astype(dtype, **options), self)
        return super().astype(dtype, **options) if result is None else result

    def __array_ufunc__(self, numpy_ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        simple = numpy_ufunc is np.isnan and method == "__call__" and not kwargs
        result = self._by_table(numpy_ufunc, *inputs) if simple else None
        if result is None:
            return super().__array_ufunc__(numpy_ufunc, method, *inputs, **kwargs)
        return result

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        simple = (function, len(operands)) in ((np.where, 3), (np.round, 1)) and not options
        result = self._by_table(function, *operands) if simple else None
        if result is None:
            return super().__array_function__(function, types, operands, options)
        return result


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.ndarray) and np.ndim(value) == 0


def _look_up(table: NDArray[Any], codes: Bytes) -> NDArray[Any]:
    """A few rows at a time, since NumPy widens the codes to 64 bits first."""
    values = np.empty(codes.shape, table.dtype)
    for top in range(0, len(codes), 32):
        table.take(codes[top : top + 32], out=values[top : top + 32], mode="clip")
    return values
