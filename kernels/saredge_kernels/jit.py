"""The compile policy of every kernel."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath breaks NaN tests and makes a pixel depend on its place in the loop.
# NumPy's error model makes division six times faster.
_POLICY: dict[str, Any] = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy"}
_INLINED: dict[str, Any] = {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_IMPORT = re.compile(r"^from (saredge_kernels\.[\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk where possible."""
    # Numba names a cache entry after the function and watches only the function's own file.
    function.__qualname__ += "_" + _fingerprint(function.__module__)
    try:
        return cast(Function, numba.njit(cache=True, **_POLICY)(function))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(**_POLICY)(function))


def inline(function: Function) -> Function:
    """Compile a scalar or row helper into each kernel that calls it."""
    return cast(Function, numba.njit(**_POLICY, **_INLINED)(function))


@cache
def _fingerprint(module: str) -> str:
    """A digest of a kernel module and of all that it imports from this package."""
    source = inspect.getsource(import_module(module))
    imported = "".join(_fingerprint(name) for name in _IMPORT.findall(source))
    return hashlib.sha256((source + imported).encode()).hexdigest()[:8]
