"""Checks that every process of a cluster has the driver's version of saredge.

The functions that are sent are local ones, which are pickled by value: a process with another
version of saredge, or with none, can still run them.
"""

import pickle
from collections.abc import Callable, Iterable
from typing import Any

from distributed.protocol.pickle import dumps

from saredge.errors import InputError
from saredge.version import __version__


def check_scheduler(client: Any) -> None:
    """Refuse a scheduler of another version. It unpickles the graphs."""
    _require("the scheduler", client.run_on_scheduler(_probe()))


def check_workers(client: Any, addresses: Iterable[str]) -> set[str]:
    """Refuse a worker of another version, and return those that answered."""
    versions = client.run(_probe(), workers=list(addresses), on_error="ignore")
    for address, version in versions.items():
        _require(f"worker {address}", version)
    return set(versions)


def checked_caller() -> Callable[[bytes, bytes], bytes]:
    """Calls a function on an item, but only on a worker of this version. All three are pickles."""
    installed, wanted = _probe(), __version__

    def call(function: bytes, item: bytes) -> bytes:
        if installed() != wanted:
            raise RuntimeError(f"a worker without saredge {wanted} has joined the cluster")
        return bytes(dumps(pickle.loads(function)(pickle.loads(item))))

    return call


def _require(member: str, version: str | None) -> None:
    if version != __version__:
        found = f"saredge {version}" if version else "no saredge"
        raise InputError(f"{member} has {found}: install saredge {__version__} there")


def _probe() -> Callable[[], str | None]:
    def installed() -> str | None:
        try:
            import saredge
        except ImportError:
            return None
        return getattr(saredge, "__version__", None)

    return installed
