"""The one rule for where the work runs. `distributed` is imported only when a cluster is used."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import dask.config
from dask.base import get_scheduler

from saredge.engine.pools import machine
from saredge.engine.pools.base import Pool
from saredge.engine.pools.threads import ThreadPool
from saredge.settings.cluster import ClusterSettings

__all__ = ["Pool", "open_pool"]


@contextmanager
def open_pool(settings: ClusterSettings, lazy: bool = False) -> Iterator[Pool]:
    """Open the named scheduler; else the caller's current Client, if `lazy`; else threads.

    `lazy` says that a source is a Dask array. `workers` without a scheduler always means threads.
    Whatever this starts it also stops. A Client that the caller made stays open.
    """
    scheduler = settings.scheduler
    if scheduler is None and lazy and settings.workers is None:
        client = getattr(get_scheduler(), "__self__", None)  # under a Client, this is `Client.get`
        scheduler = client.scheduler.address if client and hasattr(client, "scheduler") else None
    if scheduler in (None, "threads"):
        with closing(ThreadPool(settings.workers or _threads(), machine.memory())) as threads:
            yield threads
    else:
        from saredge.engine.pools.distributed import open_cluster

        with open_cluster(settings.model_copy(update={"scheduler": scheduler})) as cluster:
            yield cluster


def _threads() -> int:
    """As many threads as Dask is set to use, or one for each core."""
    serial = dask.config.get("scheduler", None) in ("sync", "synchronous", "single-threaded")
    return 1 if serial else dask.config.get("num_workers", None) or machine.cores()
