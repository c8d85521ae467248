"""Where the work runs."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from saredge.settings.base import Group

_NAMES = ("threads", "processes")


def is_scheduler_file(scheduler: str) -> bool:
    """Whether the text is neither an address nor the name of a kind of workers."""
    address = "://" in scheduler or re.fullmatch(r"[^/\\]+:\d+", scheduler)
    return not address and scheduler.strip().lower() not in _NAMES


def _address(scheduler: Any) -> Any:
    """A scheduler as text, since settings are pickled."""
    if hasattr(scheduler, "scheduler_address"):  # a Cluster
        return scheduler.scheduler_address
    if hasattr(scheduler, "scheduler_info"):  # a Client
        if scheduler.scheduler is None:
            raise ValueError("the Client is closed")
        if scheduler.asynchronous:
            raise ValueError("an asynchronous Client cannot be used: give its scheduler's address")
        return scheduler.scheduler.address
    if isinstance(scheduler, str) and scheduler.strip().lower() in _NAMES:
        return scheduler.strip().lower()
    return str(scheduler) if hasattr(scheduler, "__fspath__") else scheduler


class ClusterSettings(Group):
    """cluster"""

    workers: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="threads or processes to use, by default one per core; "
        "on a cluster, workers to wait for before starting",
    )
    scheduler: Annotated[str | None, BeforeValidator(_address)] = Field(
        None,
        min_length=1,
        description="a Dask scheduler's address or scheduler file, or 'processes' for a cluster "
        "on this machine; by default threads",
    )
    wait: float = Field(
        60.0, gt=0, le=1e6, description="seconds to wait for a cluster that has no workers"
    )
