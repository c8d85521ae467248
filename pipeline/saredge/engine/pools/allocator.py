"""Tuning of the processes that run saredge: their start-up and their allocator."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from wrapt import register_post_import_hook

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's malloc.h
_REUSE = {_MMAP_THRESHOLD: 8 << 20, _TRIM_THRESHOLD: 256 << 20}
"""32 MiB saves some page faults, but a wide mosaic then peaked 40% higher, above its plan."""
_DASK_TRIM = "MALLOC_TRIM_THRESHOLD_"
_calls: list[None] = []
"""One entry for each thread inside `reusing_memory`."""


def tune_process() -> None:
    """For a process that runs nothing else. Call it before the numeric stack is imported."""
    # No step uses BLAS threads, which spin when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make objects that never die, and collecting them is a fifth of the start-up.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # Numba and Dask probe for parts of SciPy that no step needs, which is another fifth.
    _import_without("numba.np.arraymath", "scipy.linalg.cython_blas")
    _import_without("dask.array", "scipy.fftpack", "scipy.sparse")
    # With an arena for each thread, freed tiles added a third to the peak memory.
    _mallopt({_ARENA_MAX: 1} | _REUSE)
    os.environ.pop(_DASK_TRIM, None)


def reusing_memory(function: Callable[..., Any], *arguments: Any) -> Any:
    """Make a call on a worker that may run other jobs too, and then put its allocator back.

    Dask's workers hand all freed memory back, so every array takes fresh pages: a fifth more time.
    """
    if not (trim := os.environ.get(_DASK_TRIM, "")).isdecimal():
        return function(*arguments)
    _calls.append(None)
    _mallopt(_REUSE)
    try:
        return function(*arguments)
    finally:
        _calls.pop()
        if not _calls:
            mapped = int(os.environ.get("MALLOC_MMAP_THRESHOLD_", 128 << 10))
            _mallopt({_TRIM_THRESHOLD: int(trim), _MMAP_THRESHOLD: mapped})


def _mallopt(options: dict[int, int]) -> None:
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for option in options.items():
            mallopt(*option)


def _import_without(module: str, *optional: str) -> None:
    """When its package is imported, import a module as if its `optional` imports were missing."""

    def load(_package: object) -> None:
        hidden = [name for name in optional if name not in sys.modules]
        sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
        try:
            import_module(module)
        finally:
            for name in hidden:
                del sys.modules[name]

    register_post_import_hook(load, module.partition(".")[0])
