"""Chooses where the work runs. `distributed` is imported only when a cluster is used."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from saredge.engine.pools import machine
from saredge.engine.pools.threads import Pool, ThreadPool
from saredge.settings.cluster import CLIENTS, ClusterSettings

__all__ = ["Pool", "open_pool"]


@contextmanager
def open_pool(settings: ClusterSettings | None = None) -> Iterator[Pool]:
    """The named scheduler, else the caller's current Client, else threads on this machine.

    Whatever this starts it also stops. A Client that the caller made stays open.
    """
    settings = settings or ClusterSettings.parse({})
    client = _callers_client(settings)
    if client is None and settings.scheduler in (None, "threads"):
        with closing(ThreadPool(settings.workers or machine.cores(), machine.memory())) as threads:
            yield threads
    else:
        from saredge.engine.pools.distributed import open_cluster

        with open_cluster(settings, client) as cluster:
            yield cluster


def _callers_client(settings: ClusterSettings) -> Any:
    if settings.scheduler is not None:
        client = CLIENTS.get(settings.scheduler)
        return client if client is not None and client.status == "running" else None
    if settings.workers is None and "distributed" in sys.modules:
        with suppress(ValueError):  # no Client
            return sys.modules["distributed"].default_client()
    return None
