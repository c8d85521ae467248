"""Tuning of a process that runs nothing but saredge."""

import atexit
import ctypes
import gc
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's malloc.h


def tune_process() -> None:
    """Call this before the numeric stack is imported."""
    # No step uses BLAS threads, which spin when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make objects that never die, and collecting them is a fifth of the start-up.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # With an arena for each thread, freed tiles added a third to the peak memory.
        mallopt(_ARENA_MAX, 1)
        mallopt(_MMAP_THRESHOLD, 8 << 20)
        mallopt(_TRIM_THRESHOLD, 256 << 20)
