"""The log of a batch, on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from saredge.storage.redaction import redact


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(" ".join(super().format(record).splitlines()))


@contextmanager
def logging_events() -> Iterator[None]:
    """Log one line for each event, with the time unless someone is watching."""
    handler, logger = logging.StreamHandler(), logging.getLogger("saredge")
    layout = "%(message)s" if sys.stderr.isatty() else "%(asctime)s %(message)s"
    handler.setFormatter(_Plain(layout, "%Y-%m-%dT%H:%M:%S%z"))
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
