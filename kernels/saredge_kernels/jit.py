"""The compile policy of every kernel."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import resolve_name
from typing import Any, TypeVar, cast

import numba

from saredge_kernels.native import processor

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath breaks NaN tests and makes a pixel depend on its place in the loop.
# NumPy's error model makes division six times faster.
_POLICY: dict[str, Any] = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy"}
_INLINED: dict[str, Any] = {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk where possible."""
    # Numba names cache files after the function, and watches only the function's own source.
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
    """A digest of a kernel module, of all that it imports from this package, and of the target."""
    source = inspect.getsource(sys.modules[module])
    imported = "".join(_fingerprint(name) for name in _imports(source, module))
    return hashlib.sha256((source + imported + _target()).encode()).hexdigest()[:12]


def _imports(source: str, module: str) -> Iterator[str]:
    """The modules of the same package that a module's source imports."""
    package = module.partition(".")[0]
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            base = resolve_name(relative, sys.modules[module].__package__)
            names = [base, *(f"{base}.{alias.name}" for alias in node.names)]
        else:
            continue
        yield from (n for n in names if n.partition(".")[0] == package and n in sys.modules)


@cache
def _target() -> str:
    """The processor that Numba compiles for, and whether it checks bounds.

    Numba numbers a function's cache files as it writes them, so two kinds of processor that wrote
    under one name at once could each load the other's code.
    """
    host = processor.NAME, processor.FEATURES
    options = ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "BOUNDSCHECK")
    return repr((host, [getattr(numba.config, option) for option in options]))
