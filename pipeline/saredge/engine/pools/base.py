"""What the engine knows of the place where its work runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from saredge.errors import RunError

Item = TypeVar("Item")
Result = TypeVar("Result")


class ClusterLost(RunError):
    """The scheduler is gone or has no workers, so that no other work can run either."""


class Pool(ABC):
    """Runs calls (`map`) and Dask graphs (`compute`), on threads or on a cluster's workers."""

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
        """Compute Dask collections, like `dask.compute`. Several threads may call it at once."""

    @abstractmethod
    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results in the items' order, with a bounded number of calls under way."""
