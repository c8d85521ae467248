"""A pool of threads in this process."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from dask.base import compute
from dask.threaded import get  # naming it "threads" makes Dask import distributed

from saredge.engine.pools.base import Item, Pool, Result


class ThreadPool(Pool):
    """Threads of this process, which share `memory` bytes."""

    remote = False

    def __init__(self, threads: int, memory: int) -> None:
        self._threads = threads
        self._executor = ThreadPoolExecutor(threads, thread_name_prefix="saredge")
        self.memory_per_thread = memory // threads

    @property
    def threads(self) -> int:
        return self._threads

    def compute(self, *collections: Any) -> tuple[Any, ...]:
        return tuple(compute(*collections, scheduler=get, pool=self._executor))

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        started: deque[Future[Result]] = deque()
        try:
            for item in items:
                started.append(self._executor.submit(function, item))
                if len(started) >= 2 * self._threads:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            for future in started:
                future.cancel()

    def close(self) -> None:
        """Drop the tasks that have not started, and wait for the rest."""
        self._executor.shutdown(cancel_futures=True)
