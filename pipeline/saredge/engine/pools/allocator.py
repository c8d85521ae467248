"""Tunes the allocator and the garbage collector of a process that runs nothing but saredge."""

import atexit
import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's malloc.h
_YOUNG_OBJECTS = 20_000


def tune_process() -> None:
    """Make the command, or a worker that it started, start quickly and reuse freed tiles."""
    # No step uses BLAS threads, which spin when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make objects that never die. Collecting them was a third of a 512 × 512 run's time.
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_ARENA_MAX, 1)  # with an arena for each thread, the peak was a third higher
        mallopt(_MMAP_THRESHOLD, 8 << 20)  # at 32 MiB, a wide mosaic peaked 40% higher
        mallopt(_TRIM_THRESHOLD, 256 << 20)


@contextmanager
def importing() -> Iterator[None]:
    """In a tuned process, keep the garbage collector off what is imported here, now and later."""
    tuned = gc.isenabled() and gc.get_threshold()[0] == _YOUNG_OBJECTS
    if tuned:
        gc.disable()
    try:
        yield
    finally:
        if tuned:
            gc.freeze()
            gc.enable()
