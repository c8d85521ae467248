"""Writing one file so that it appears whole or not at all, and costs the user no work."""

import errno
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from saredge.errors import InputError, RunError
from saredge.storage.location import S3, Location
from saredge.storage.redaction import redact
from saredge.storage.seals import MARK, Seal, marked

__all__ = [
    "MARK",
    "WriteError",
    "drafting",
    "local_file",
    "marked",
    "publishing",
    "refuse_harm",
    "refuse_loss",
]

_BYTES = Seal()
_DRAFT = ".saredge-"
_STALE_SECONDS = 86_400
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_VIRTUAL = re.compile(
    r"/vsi(mem|s3|gs|az|adls|oss|swift|(web)?hdfs|curl|g?zip|tar|7z|rar|crypt|stdout)(_\w+)?/"
)


class WriteError(RunError):
    """A library failed to write a draft. `drafting` adds the target's name to the cause."""


@contextmanager
def drafting(target: Location, near: Location | None = None) -> Iterator[Path]:
    """A path in an empty folder. What is written there becomes `target`, all or nothing.

    The folder lies in `near`, by default beside the target. It may hold scratch files too.
    """
    with _workspace(near or target.parent) as folder:
        draft = Path(folder, "draft" + target.suffix)
        try:
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file)  # a network file system may not report a full disk before this
        except (WriteError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_ROOM:
                raise
            free = f"{shutil.disk_usage(folder).free >> 20} MiB of disk space left"
            raise RunError(f"cannot write {target}: {error} ({free})") from None
        if target.remote:
            target.upload(draft)
        else:
            draft.replace(target.path)
            Path(f"{target}.aux.xml").unlink(missing_ok=True)  # GDAL's statistics of the old file


@contextmanager
def publishing(
    target: Location,
    ours: Callable[[Path], bool],
    inputs: Iterable[str] = (),
    overwrite: bool = False,
    seal: Seal = _BYTES,
    near: Location | None = None,
) -> Iterator[Path]:
    """`drafting`, for a file that is sealed and must replace none of the user's work."""
    refuse_loss(target, ours, overwrite, seal, inputs)
    with drafting(target, near) as draft:
        yield draft
        seal.apply(draft)
        refuse_loss(target, ours, overwrite, seal, draft=draft)


def refuse_harm(
    target: Location, is_ours: Callable[[], bool], inputs: Iterable[str], *beside: Location
) -> None:
    """Refuse a target that is no real place, overlaps an input, or is not saredge's own work.

    `beside` are further folders that the writer will fill and remove.
    """
    if _VIRTUAL.match(target.text):
        raise InputError(
            f"{target} is one of GDAL's virtual paths: write to a file or to s3://bucket/key"
        )
    for text in inputs:
        if "://" in text and not (text.startswith(S3) and text == redact(text)):
            continue
        source = Location.parse(text)
        if source.contains(target) or any(place.contains(source) for place in (target, *beside)):
            raise InputError(f"the output {target} overlaps the input {source}: name another one")
    if target.exists() and not is_ours():
        raise InputError(
            f"the output {target} exists and saredge did not write it, so it is never replaced: "
            "name another one"
        )


def refuse_loss(
    target: Location,
    ours: Callable[[Path], bool],
    overwrite: bool = False,
    seal: Seal = _BYTES,
    inputs: Iterable[str] = (),
    draft: Path | None = None,
) -> None:
    """`refuse_harm` for one file, and unless `overwrite`, refuse one that was edited since."""
    with local_file(target) as former:
        refuse_harm(target, lambda: former is not None and ours(former), inputs)
        if former is None or overwrite or (holds := seal.holds(former)):
            return
        if holds is None and seal.may_replace_unsealed(former, draft):
            return
    cause = "has no checksum, so it may have been" if holds is None else "has been"
    raise InputError(
        f"{target} {cause} edited since saredge wrote it: "
        "use another name, or --overwrite to replace it and lose the edits"
    )


def _workspace(folder: Location) -> TemporaryDirectory[str]:
    if folder.remote:
        return TemporaryDirectory()
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        _sweep(folder.path)
        return TemporaryDirectory(prefix=_DRAFT, suffix=".partial", dir=folder.path)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None


def _sweep(folder: Path) -> None:
    """Remove the drafts that killed runs left, once no run can still be writing them."""
    for draft in folder.glob(f"{_DRAFT}*.partial"):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - _STALE_SECONDS:
                shutil.rmtree(draft)


@contextmanager
def local_file(target: Location) -> Iterator[Path | None]:
    """The file, or a copy of the object. None if there is no file."""
    if target.entry() is None:
        yield None
    elif not target.remote:
        yield target.path
    else:
        with TemporaryDirectory() as folder:
            copy = Path(folder, "former" + target.suffix)
            copy.write_bytes(target.read_bytes())
            yield copy
