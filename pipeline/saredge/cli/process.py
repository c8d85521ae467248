"""Tuning of a process that runs nothing but saredge."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from importlib import import_module

from wrapt import register_post_import_hook

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's malloc.h


def tune_process() -> None:
    """Call this before the numeric stack is imported."""
    # No step uses BLAS threads, which spin when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make objects that never die, and collecting them is a fifth of the start-up.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # Numba and Dask probe for parts of SciPy that no step needs, which is another fifth.
    _import_without("numba.np.arraymath", "scipy.linalg.cython_blas")
    _import_without("dask.array", "scipy.fftpack", "scipy.sparse")
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # With an arena for each thread, freed tiles added a third to the peak memory.
        mallopt(_ARENA_MAX, 1)
        # 32 MiB saves some page faults, but a wide mosaic then peaked 40% higher, above its plan.
        mallopt(_MMAP_THRESHOLD, 8 << 20)
        mallopt(_TRIM_THRESHOLD, 256 << 20)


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
