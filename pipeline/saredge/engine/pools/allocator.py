"""Tunes the allocator and the garbage collector of a process that runs nothing but saredge."""

import atexit
import ctypes
import gc
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's malloc.h


def tune_process() -> None:
    """Make the command, or a worker that it started, start quickly and reuse freed tiles."""
    # No step uses BLAS threads, which spin when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make objects that never die. Collecting them was a third of a 512 × 512 run's time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_ARENA_MAX, 1)  # with an arena for each thread, the peak was a third higher
        mallopt(_MMAP_THRESHOLD, 8 << 20)  # at 32 MiB, a wide mosaic peaked 40% higher
        mallopt(_TRIM_THRESHOLD, 256 << 20)
