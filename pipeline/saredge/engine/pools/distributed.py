"""A pool on a dask.distributed cluster."""

import json
import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker, LocalCluster
from distributed.protocol.pickle import dumps

from saredge.engine.pools import machine, versions
from saredge.engine.pools.base import ClusterLost, Item, Pool, Result
from saredge.errors import InputError, RunError
from saredge.settings.cluster import ClusterSettings, is_scheduler_file
from saredge.storage.redaction import redact

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10.0
POLL_SECONDS = 1.0
FETCH_SECONDS = 60.0
BATCHES = 4
"""`map` fetches at most as many results at once as there are threads, divided by this."""
MESSAGE = 4 << 20
"""Bytes of a batch, which passes through the scheduler's memory."""
MOST_AHEAD = 100
"""Calls for each thread that `map` may submit before their results are wanted."""
USABLE_MEMORY = 0.7
"""A worker pauses at 0.8 of its memory limit."""
_TUNE = "from saredge.engine.pools.allocator import tune_process; tune_process()"
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
"""A terminal sends it to the workers too, and each would print a traceback."""


class ClusterPool(Pool):
    """The workers of a cluster, which may come and go."""

    remote = True

    def __init__(self, client: Any, settings: ClusterSettings) -> None:
        self._client, self._wait = client, settings.wait
        self._name = f"the scheduler at {redact(client.scheduler.address)}"
        self._checked: set[str] = set()
        with self._failures():
            versions.check_scheduler(client)
            workers = self._await_workers(settings.workers or 1)
            self.memory_per_thread = min(map(self._memory_per_thread, workers.items()))
        self._count(workers)

    @property
    def threads(self) -> int:
        with self._failures():
            self._poll()
        return self._threads

    def compute(self, *collections: Any) -> tuple[Any, ...]:
        with self._failures():
            futures = self._client.compute(list(collections))
        try:
            results = tuple(self._results([f])[0] if isinstance(f, Future) else f for f in futures)
        finally:
            futures.clear()  # a traceback would keep the rest of a failed graph running
        with self._failures():
            self._poll(now=True)  # the tasks of a graph do not check their worker's version
        return results

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in the order of the items, with enough calls waiting to grow an adaptive cluster.

        It adds workers only for a backlog longer than its target duration. So as many calls are
        submitted as ended in twice that time. They give way to the calls that their results cause.
        Calls are sent and fetched in batches, as a message costs more than the calls in it.
        """
        span = 2 * parse_timedelta(dask.config.get("distributed.adaptive.target-duration"))
        started: deque[Any] = deque()
        ends: deque[float] = deque()
        left, batch = iter(items), 1
        try:
            while True:
                while ends and ends[0] < time.monotonic() - span:
                    ends.popleft()
                threads = self.threads
                ahead = min(max(len(ends), 2 * threads), MOST_AHEAD * threads)
                if new := list(islice(left, max(0, ahead - len(started)))):
                    started += self._submit(function, new, urgent=ahead == 2 * threads)
                if not started:
                    return
                results = deque(self._results(list(islice(started, batch))))
                batch = max(1, min(threads // BATCHES, MESSAGE // max(map(len, results))))
                while results:
                    started.popleft().release()
                    yield pickle.loads(results.popleft())
                    ends.append(time.monotonic())
        finally:
            for future in started:
                future.release()

    def _submit(
        self, function: Callable[[Item], Any], items: list[Item], urgent: bool = True
    ) -> list[Any]:
        name = getattr(getattr(function, "func", function), "__name__", "call").strip("_<>")
        call, pickled, futures = versions.checked_caller(), dumps(function), []
        priority = 0 if urgent else -1
        with self._failures():
            for batch in _messages(map(dumps, items)):
                keys, functions = [f"{name}-{uuid4().hex}" for _ in batch], [pickled] * len(batch)
                futures += self._client.map(call, functions, batch, key=keys, priority=priority)
        return futures

    def _results(self, futures: list[Any]) -> list[Any]:
        staffed = time.monotonic()  # while nothing was asked of it, it needed no workers
        with self._failures():
            while True:
                if self._poll():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > self._wait:
                    raise ClusterLost(
                        f"{self._name} has had no worker for {self._wait:g} s: "
                        "start some and run again"
                    )
                # The last is likely to end last, so that one wait is enough.
                waiting = (future for future in futures[::-1] if future.status != "finished")
                failed = (future for future in futures if future.status in ("error", "cancelled"))
                with suppress(TimeoutError):
                    if (future := next(failed, None) or next(waiting, None)) is None:
                        # A finished result is lost again if its worker dies before it is fetched.
                        patience = max(self._wait, FETCH_SECONDS)
                        fetch = partial(self._client.gather, futures, asynchronous=True)
                        return list(self._client.sync(fetch, callback_timeout=patience))
                    if future.exception(timeout=POLL_SECONDS) is not None:
                        break
            self._poll(now=True)  # a worker of another version is the likelier cause
            return [future.result()]

    def _workers(self) -> dict[str, Any]:
        """The workers by address, all of this version. A scheduler that hangs counts as lost."""
        lost = ClusterLost(f"lost {self._name}: it does not answer")
        if (scheduler := self._client.scheduler) is None:
            raise lost
        try:  # `Client.scheduler_info` has no time limit, and hides a broken connection
            found = self._client.sync(scheduler.identity, n_workers=-1, callback_timeout=self._wait)
        except OSError:
            raise lost from None
        if new := found["workers"].keys() - self._checked:
            self._checked |= versions.check_workers(self._client, new)
        return dict(found["workers"])

    def _await_workers(self, wanted: int) -> dict[str, Any]:
        deadline = time.monotonic() + self._wait
        demand = self._client.submit(int, pure=False)  # an adaptive cluster waits for a task
        while len(workers := self._workers()) < wanted:
            if time.monotonic() > deadline:
                raise ClusterLost(
                    f"{self._name} has {len(workers)} of {wanted} workers after {self._wait:g} s: "
                    "start them, or raise --wait. An adaptive cluster grows only with work: "
                    "for that, leave out --workers"
                )
            time.sleep(0.1)
        demand.release()
        return workers

    def _memory_per_thread(self, member: tuple[str, Any]) -> int:
        address, worker = member
        if limit := worker["memory_limit"]:
            free = USABLE_MEMORY * limit - worker["metrics"]["memory"]
        else:
            free = self._client.run(machine.memory, workers=[address])[address]
        return max(0, int(free / worker["nthreads"]))

    def _poll(self, now: bool = False) -> bool:
        """Whether there are workers. Unless `now`, the answer may be a second old."""
        if now or time.monotonic() - self._counted >= POLL_SECONDS:
            try:
                self._count(self._workers())
            except InputError as refusal:
                raise ClusterLost(f"{refusal}, and run again") from None
        return self._staffed

    def _count(self, workers: dict[str, Any]) -> None:
        self._staffed, self._counted = bool(workers), time.monotonic()
        self._threads = max(1, sum(int(worker["nthreads"]) for worker in workers.values()))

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


def _messages(pickles: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The pickles in batches of at most `MESSAGE` bytes. A larger one goes alone."""
    batch, size = list[bytes](), 0
    for pickled in pickles:
        if batch and size + len(pickled) > MESSAGE:
            yield batch
            batch, size = [], 0
        batch.append(pickled)
        size += len(pickled)
    yield batch


@contextmanager
def open_cluster(settings: ClusterSettings) -> Iterator[ClusterPool]:
    """Open a pool on the named scheduler, through the caller's Client if it has one."""
    patience = min(settings.wait, CONNECT_SECONDS)
    with ExitStack() as stack:
        if settings.scheduler == "processes":
            address = stack.enter_context(local_cluster(settings.workers))
        else:
            address = _address(str(settings.scheduler), patience)
        if (client := _current_client(address)) is None:
            client = _connect(address, patience)
            stack.callback(_close, client)
        yield ClusterPool(client, settings)


def _current_client(address: str) -> Client | None:
    """The caller's Client of this scheduler, which may hold credentials that we lack."""
    with suppress(ValueError):  # no Client
        client: Client = Client.current()
        if client.scheduler and client.scheduler.address == address and not client.asynchronous:
            return client
    return None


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
