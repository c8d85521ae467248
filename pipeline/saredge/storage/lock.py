"""Lets one run at a time write an output. A dead run's lock does not hold."""

import errno
import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from threading import Event, Thread
from typing import Any
from uuid import uuid4

import psutil

from saredge.errors import InputError, RunError
from saredge.storage.location import Location

LEASE = 30.0
"""Seconds after which a lease in object storage lapses, unless its holder renews it."""


@dataclass(frozen=True)
class LockToken:
    """What a task checks before it writes: workers can outlive the run that started them."""

    file: Location
    token: str

    @property
    def valid(self) -> bool:
        with suppress(FileNotFoundError):
            return self.file.read_bytes() == self.token.encode()
        return False

    def check(self) -> None:
        if not self.valid:
            raise RunError(f"this run no longer holds {self.file.parent}")


@contextmanager
def lock(folder: Location, output: Location) -> Iterator[LockToken]:
    """Hold the lock in `folder`. The folder goes with the lock if nothing else is in it."""
    claim = LockToken(folder / "owner", uuid4().hex)
    busy = RunError(f"another run is writing {output}: wait for it, or stop it")
    with (_lease if folder.remote else _file_lock)(folder, busy):
        try:
            claim.file.write_bytes(claim.token.encode())
            yield claim
        finally:
            with suppress(OSError, RunError):
                if claim.valid:
                    claim.file.delete()


@contextmanager
def _file_lock(folder: Location, busy: RunError) -> Iterator[None]:
    """Hold a lock on disk, which the operating system releases when its process dies."""
    from filelock import FileLock, Timeout

    try:
        folder.path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(f"cannot write in {folder.parent}: {error.strerror}") from None
    held = FileLock(folder.path / "lock", timeout=0)
    try:
        held.acquire()
    except Timeout:
        raise busy from None
    try:
        yield
    finally:
        with suppress(OSError):
            for leftover in [*folder.path.glob(".*.partial"), folder.path / "lock"]:
                leftover.unlink()
        held.release()
        with suppress(OSError):
            folder.path.rmdir()


@contextmanager
def _lease(folder: Location, busy: RunError) -> Iterator[None]:
    """Hold a lease on S3. Leases are numbered, and only one run can create the next."""
    leases = folder / "leases"
    last = max(map(int, leases.children()), default=0)
    if last and _held(leases / str(last)):
        raise busy
    lease = leases / str(last + 1)
    try:
        lease.write_bytes(_holder(0), exclusive=True)
    except FileExistsError:
        raise busy from None
    stop = Event()
    renewal = Thread(target=_renew, args=(lease, stop), daemon=True)
    renewal.start()
    try:
        yield
    finally:
        stop.set()
        renewal.join(LEASE / 6)
        with suppress(OSError, RunError):
            for name in leases.children():
                if int(name) <= last + 1:
                    (leases / name).delete()


def _renew(lease: Location, stop: Event) -> None:
    beats = count(1)
    while not stop.wait(LEASE / 6):
        with suppress(OSError, RunError):
            lease.write_bytes(_holder(next(beats)))


def _held(lease: Location) -> bool:
    """Whether the holder lives. Another machine's lease is watched, as clocks may differ."""
    with suppress(FileNotFoundError):
        seen = lease.read_bytes()
        holder = json.loads(seen)
        if holder["machine"] == _machine():
            return _alive(holder)
        deadline = time.monotonic() + LEASE
        while time.monotonic() < deadline:
            time.sleep(LEASE / 30)
            if lease.read_bytes() != seen:
                return True
    return False


def _holder(beat: int) -> bytes:
    process = psutil.Process()
    holder = {"machine": _machine(), "pid": process.pid, "started": process.create_time()}
    return json.dumps(holder | {"beat": beat}).encode()


def _machine() -> list[Any]:
    return [socket.gethostname(), psutil.boot_time()]


def _alive(holder: dict[str, Any]) -> bool:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(holder["pid"])
        return bool(process.create_time() == holder["started"] and process.status() != "zombie")
    return False
