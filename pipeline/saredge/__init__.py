"""Edge detection for SAR mosaics of any size.

The public names load on first use, so that the command line starts without the numeric stack.
"""

from importlib import import_module
from typing import Any

from wrapt import register_post_import_hook

from saredge.errors import InputError, RunError
from saredge.version import __version__

_HOMES = {
    "evaluate": "saredge.products.evaluation.evaluate",
    "lines": "saredge.products.lines",
    "plot": "saredge.products.picture",
    "Settings": "saredge.settings",
    "detect": "saredge.products.edges.arrays",
    "convergence": "saredge.products.edges.convergence",
}

__all__ = ["InputError", "RunError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'saredge' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


register_post_import_hook(lambda _: import_module("saredge.accessor"), "xarray")
