"""A request to stop, for threads that no signal reaches."""

import threading

requested = threading.Event()


def heed() -> None:
    """Stop this thread's work, if the command was interrupted."""
    if requested.is_set():
        raise KeyboardInterrupt
