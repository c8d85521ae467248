"""Ways to show how many tiles are done."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Lock

Advance = Callable[[int], object]
Progress = Callable[[int, int], AbstractContextManager[Advance]]
"""Takes the number of tiles and how many are done, and gives a function to call as more are."""
LOG_INTERVAL = 10.0


def uncounted(tiles: int) -> None:
    """An `Advance` that shows nothing."""


def silent(total: int, done: int) -> AbstractContextManager[Advance]:
    return nullcontext(uncounted)


def shown(total: int, done: int) -> AbstractContextManager[Advance]:
    """A bar on a terminal, and plain lines elsewhere."""
    return _bar(total, done) if sys.stderr.isatty() else _lines(total, done)


@contextmanager
def _bar(total: int, done: int) -> Iterator[Advance]:
    from tqdm import tqdm

    guard = Lock()
    with tqdm(total=total, initial=done, unit="tile", leave=False) as bar:

        def advance(tiles: int) -> None:
            with guard:
                bar.update(tiles)
                if bar.n == total:
                    bar.set_postfix_str("checking seams")

        yield advance


@contextmanager
def _lines(total: int, done: int) -> Iterator[Advance]:
    guard, due = Lock(), time.monotonic() + LOG_INTERVAL

    def advance(tiles: int) -> None:
        nonlocal done, due
        with guard:
            done += tiles
            if time.monotonic() >= due:
                print(f"{done} of {total} tiles ({done / total:.0%})", file=sys.stderr, flush=True)
                due = time.monotonic() + LOG_INTERVAL

    yield advance
