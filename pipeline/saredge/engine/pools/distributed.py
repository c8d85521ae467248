"""A pool on a dask.distributed cluster."""

import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.config
from distributed import Client, Future, KilledWorker, LocalCluster

from saredge.engine.pools import machine
from saredge.engine.pools.allocator import reusing_memory
from saredge.engine.pools.threads import ClusterLost, Pool
from saredge.errors import InputError, RunError
from saredge.scheduling.admission import RESOURCE, admit_workers, check_workers
from saredge.settings.cluster import ClusterSettings, is_scheduler_file
from saredge.storage.redaction import redact

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10.0
POLL_SECONDS = 1.0
FETCH_SECONDS = 60.0
USABLE_MEMORY = 0.7
"""A worker pauses at 0.8 of its memory limit."""
_TUNE = "from saredge.engine.pools.allocator import tune_process; tune_process()"
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
"""A terminal sends it to the workers too, and each would print a traceback."""

log = logging.getLogger(__name__)


class ClusterPool(Pool):
    """The workers of a cluster that have this version of saredge."""

    remote = True

    def __init__(self, client: Any, settings: ClusterSettings) -> None:
        self._client, self._wait = client, settings.wait
        self._name = f"the scheduler at {redact(client.scheduler.address)}"
        self._strangers: set[str] = set()
        with self._failures():
            admit_workers(client)
            workers = self._await_workers(settings.workers or 1)
            self.memory_per_thread = min(map(self._memory_per_thread, workers.items()))
        self._threads = sum(worker["nthreads"] for worker in workers.values())
        self._counted = self._staffed = time.monotonic()

    @property
    def threads(self) -> int:
        with self._failures():
            self._count()
        return int(self._threads)

    def compute(self, *collections: Any) -> tuple[Any, ...]:
        with self._failures():
            futures = self._client.compute(list(collections), resources={RESOURCE: 1})
        try:
            return tuple(map(self.result, futures))
        finally:
            futures.clear()  # a traceback would keep the rest of a failed graph running

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        key = f"{getattr(function, '__name__', 'call').strip('_<>')}-{uuid4().hex}"
        with self._failures():
            call = reusing_memory, function, *arguments
            return self._client.submit(*call, key=key, resources={RESOURCE: 1})

    def result(self, future: Any) -> Any:
        if not isinstance(future, Future):  # `compute` passes plain values through
            return future
        with self._failures():
            while True:
                self._count()
                try:
                    if future.exception(timeout=POLL_SECONDS) is None:
                        # A finished result is lost again if its worker dies before it is fetched.
                        return future.result(timeout=max(self._wait, FETCH_SECONDS))
                except TimeoutError:
                    continue
                return future.result()

    def cancel(self, futures: Iterable[Any]) -> None:
        for future in futures:
            future.release()

    def _members(self) -> dict[str, Any]:
        """The workers, by address. A scheduler that hangs is as lost as one that has died."""
        try:
            ask = self._client.scheduler.identity
            return dict(
                self._client.sync(ask, n_workers=-1, callback_timeout=self._wait)["workers"]
            )
        except (OSError, AttributeError, RuntimeError):
            raise ClusterLost(f"lost {self._name}: it does not answer") from None

    def _await_workers(self, wanted: int) -> dict[str, Any]:
        deadline = time.monotonic() + self._wait
        demand = self._client.submit(int, pure=False)  # an adaptive cluster waits for a task
        checked: set[str] = set()
        while True:
            members = self._members()
            if members.keys() - checked:
                check_workers(self._client)
                checked |= members.keys()
            if len(admitted := _admitted(members)) >= wanted:
                demand.release()
                return admitted
            if time.monotonic() > deadline:
                raise ClusterLost(
                    f"{self._name} has {len(admitted)} of {wanted} workers after {self._wait:g} s: "
                    "start them, or raise --wait"
                )
            time.sleep(0.1)

    def _memory_per_thread(self, member: tuple[str, Any]) -> int:
        address, worker = member
        if limit := worker["memory_limit"]:
            free = USABLE_MEMORY * limit - worker["metrics"]["memory"]
        else:
            free = self._client.run(machine.memory, workers=[address])[address]
        return max(0, int(free / worker["nthreads"]))

    def _count(self) -> None:
        """Follow the workers as they come and go, and give up when none is left for too long."""
        now = time.monotonic()
        if now - self._counted < POLL_SECONDS:
            return
        members = self._members()
        if workers := _admitted(members):
            self._threads = sum(worker["nthreads"] for worker in workers.values())
            self._staffed = now
        elif now - self._staffed > self._wait:
            raise ClusterLost(
                f"{self._name} has had no worker with {RESOURCE} for {self._wait:g} s: "
                "start some and run again"
            )
        if members.keys() - workers.keys() - self._strangers:
            self._strangers |= members.keys() - workers.keys()
            try:
                check_workers(self._client)
            except InputError as refusal:
                log.warning("%s; until then it gets no work", refusal)
        self._counted = now

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise RunError(
                f"{error.allowed_failures + 1} workers died on one task, the last at "
                f"{error.last_worker.address}: give them more memory, or use a smaller --tile"
            ) from None
        except Exception as error:
            if self._client.status != "running":
                raise ClusterLost(f"lost {self._name}: the connection closed") from None
            if isinstance(error, CancelledError):
                raise RunError(f"{self._name} cancelled the work: {error}") from None
            raise


def _admitted(members: dict[str, Any]) -> dict[str, Any]:
    return {name: worker for name, worker in members.items() if RESOURCE in worker["resources"]}


@contextmanager
def open_cluster(settings: ClusterSettings, client: Client | None) -> Iterator[ClusterPool]:
    """A pool on the caller's Client, which stays open, or else on one of our own."""
    with ExitStack() as stack:
        if client is None:
            if settings.scheduler == "processes":
                address = stack.enter_context(local_cluster(settings.workers))
            else:
                address = _address(str(settings.scheduler), min(settings.wait, CONNECT_SECONDS))
            client = _connect(address, min(settings.wait, CONNECT_SECONDS))
            stack.callback(_close, client)
        elif client.asynchronous:
            raise InputError("an asynchronous Client cannot be used: give its scheduler's address")
        yield ClusterPool(client, settings)


def private_scheduler() -> dict[str, Any]:
    """Scheduler options without a dashboard, whose port is otherwise open on every interface."""
    return {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}


@contextmanager
def local_cluster(workers: int | None) -> Iterator[str]:
    """The address of worker processes on this machine, which stop on leaving."""
    workers = workers or machine.cores()
    with LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=machine.memory() // workers,
        host=LOOPBACK,
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs=private_scheduler(),
        silence_logs=logging.ERROR,
        preload=[*dask.config.get("distributed.worker.preload"), _TUNE, _IGNORE_CTRL_C],
    ) as cluster:
        yield cluster.scheduler_address


def _address(scheduler: str, patience: float) -> str:
    if not is_scheduler_file(scheduler):
        return scheduler
    deadline = time.monotonic() + patience
    while True:  # a job script starts the scheduler and the driver together
        try:
            return str(json.loads(Path(scheduler).expanduser().read_bytes())["address"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            if time.monotonic() > deadline:
                cause = error.strerror if isinstance(error, OSError) else "it names no address"
                raise InputError(
                    f"cannot use {redact(scheduler)!r} as a scheduler file ({cause}): "
                    "give an address such as tcp://host:8786, or the file of dask scheduler"
                ) from None
        time.sleep(0.1)


def _connect(address: str, patience: float) -> Client:
    try:
        return Client(address, timeout=patience, set_as_default=False, name="saredge")
    except OSError:
        raise ClusterLost(f"no scheduler answers at {redact(address)} in {patience:g} s") from None
    except (ValueError, TypeError) as error:
        raise InputError(redact(f"cannot use the scheduler {address}: {error}")) from None


def _close(client: Client) -> None:
    """Close without the traceback that a Client logs when it was trying to reconnect."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("distributed.client")
    logger.addFilter(drop)
    try:
        client.close()
    finally:
        logger.removeFilter(drop)
