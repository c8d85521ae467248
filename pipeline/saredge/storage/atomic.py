"""Writing one file so that it appears whole or not at all, and costs the user no other."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from saredge.errors import InputError
from saredge.storage.location import S3, Location

MARK = "written by saredge"
"""Kept in the metadata of each such file, to tell it from the user's own."""
_DRAFT = ".saredge-"
_STALE_SECONDS = 86_400


@contextmanager
def publishing(
    target: Location, ours: Callable[[Path], bool], inputs: Iterable[str] = ()
) -> Iterator[Path]:
    """A path in an empty folder. What is written there becomes `target` if all goes well."""
    for source in inputs:
        stored = "://" not in source or source.startswith(S3)
        if stored and Location.parse(source).contains(target):
            raise InputError(f"{target} is or lies inside the input {source}: write it elsewhere")
    refuse_foreign(target, ours)
    with _workspace(target) as folder:
        draft = Path(folder, "draft" + target.suffix)
        yield draft
        if target.remote:
            target.upload(draft)
        else:
            refuse_foreign(target, ours)
            draft.replace(target.path)


def refuse_foreign(target: Location, ours: Callable[[Path], bool]) -> None:
    """Refuse a target that exists, unless it is a file that passes as ours."""
    if target.exists() and not (target.entry() and _judged(target, ours)):
        raise InputError(
            f"{target} exists and is not saredge's own work: remove it or use another name"
        )


def marked(path: Path) -> bool:
    """Whether the mark is among a file's first bytes."""
    with path.open("rb") as file:
        return MARK.encode() in file.read(4096)


def _workspace(target: Location) -> TemporaryDirectory[str]:
    if target.remote:
        return TemporaryDirectory()
    try:
        target.parent.path.mkdir(parents=True, exist_ok=True)
        _sweep(target.parent.path)
        return TemporaryDirectory(prefix=_DRAFT, suffix=".partial", dir=target.parent.path)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot write in {target.parent}: {error.strerror}") from None


def _sweep(folder: Path) -> None:
    """Remove the drafts that killed runs left, once no run can still be writing them."""
    for draft in folder.glob(f"{_DRAFT}*.partial"):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - _STALE_SECONDS:
                shutil.rmtree(draft)


def _judged(target: Location, ours: Callable[[Path], bool]) -> bool:
    if not target.remote:
        return ours(target.path)
    with TemporaryDirectory() as folder:
        copy = Path(folder, "former" + target.suffix)
        copy.write_bytes(target.read_bytes())
        return ours(copy)
