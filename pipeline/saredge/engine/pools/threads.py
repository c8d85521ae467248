"""What tiled jobs know of the place where they run."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from saredge.errors import RunError

Item = TypeVar("Item")
Result = TypeVar("Result")


class ClusterLost(RunError):
    """The scheduler is gone or has no workers, so that no other work can run either."""


class Pool(ABC):
    """Threads of this process, or a cluster's workers."""

    remote: bool
    """Whether tasks are pickled and run in other processes."""
    memory_per_thread: int
    """Bytes that the tasks of one thread may use."""

    @property
    @abstractmethod
    def threads(self) -> int:
        """How many tasks run at once. On a cluster this changes as workers come and go."""

    @abstractmethod
    def compute(self, *collections: Any) -> tuple[Any, ...]:
        """Like `dask.compute`. Several threads may call it at once."""

    @abstractmethod
    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Start one call, and return a future for `result`."""

    @abstractmethod
    def result(self, future: Any) -> Any:
        """Wait for a submitted call."""

    @abstractmethod
    def cancel(self, futures: Iterable[Any]) -> None:
        """Drop submitted calls, if they have not started."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in the order of the items, with at most two calls a thread under way."""
        started: deque[Any] = deque()
        try:
            for item in items:
                started.append(self.submit(function, item))
                while len(started) >= 2 * self.threads:
                    yield self.result(started.popleft())
            while started:
                yield self.result(started.popleft())
        finally:
            self.cancel(started)


class ThreadPool(Pool):
    """Threads of this process."""

    remote = False

    def __init__(self, threads: int, memory: int) -> None:
        self._threads = threads
        self._executor = ThreadPoolExecutor(threads, thread_name_prefix="saredge")
        self.memory_per_thread = memory // threads

    @property
    def threads(self) -> int:
        return self._threads

    def compute(self, *collections: Any) -> tuple[Any, ...]:
        from dask.base import compute
        from dask.threaded import get  # naming it "threads" makes Dask import distributed

        return tuple(compute(*collections, scheduler=get, pool=self._executor))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._executor.submit(function, *arguments)

    def result(self, future: Any) -> Any:
        return future.result()

    def cancel(self, futures: Iterable[Any]) -> None:
        for future in futures:
            future.cancel()

    def close(self) -> None:
        """Drop the tasks that have not started, and wait for the rest."""
        self._executor.shutdown(cancel_futures=True)
