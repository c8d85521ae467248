"""Stopping on request."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from saredge.core import stopping


@contextmanager
def interruptible() -> Iterator[None]:
    """Stop every thread on Ctrl-C, and on SIGTERM, which batch schedulers send before they kill."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [signal.SIGTERM]
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # background jobs ignore it
        numbers.append(signal.SIGINT)
    previous = {number: signal.signal(number, _interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        stopping.requested.clear()


def _interrupt(*_: object) -> None:
    stopping.requested.set()
    raise KeyboardInterrupt
