"""Edge detection for SAR mosaics of any size.

In reading order: `api` and `accessor` (Python), `cli` and `batch` (the command and job files),
`products`, `outputs`, `engine`, `detectors`, `inputs`, `geo`, `settings`, `storage` and `core`.
"""

import sys
from pathlib import PurePath

from saredge.errors import InputError, RunError
from saredge.version import __version__


def _is_command() -> bool:
    """Whether this process is `saredge ...` or `python -m saredge ...`."""
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # the module is still being located, and stands before its arguments
        program = sys.orig_argv[-len(sys.argv) :][0]
    return PurePath(program).name in ("saredge", "saredge.exe")


if not _is_command():  # the command imports only what it runs, so that help answers at once
    from saredge import accessor as accessor
    from saredge.api import convergence, detect, evaluate, lines, plot, polygons, regions, water
    from saredge.settings import Settings

__all__ = [
    "InputError",
    "RunError",
    "Settings",
    "__version__",
    "convergence",
    "detect",
    "evaluate",
    "lines",
    "plot",
    "polygons",
    "regions",
    "water",
]
