"""Sets up the memory allocator of a process that runs nothing but saredge."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's malloc.h


def tune_process() -> None:
    """Make the command, or a worker that it started, reuse freed tiles and start no BLAS thread."""
    # No step uses BLAS threads, which spin when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_ARENA_MAX, 1)  # with an arena for each thread, the peak was a third higher
        mallopt(_MMAP_THRESHOLD, 8 << 20)  # at 32 MiB, a wide mosaic peaked 40% higher
        mallopt(_TRIM_THRESHOLD, 256 << 20)
