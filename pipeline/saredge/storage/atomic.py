"""Writing one file so that it appears whole or not at all, and costs the user no work."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from saredge.errors import InputError
from saredge.storage.location import S3, Location
from saredge.storage.seals import MARK, Seal, marked

__all__ = ["MARK", "marked", "publishing", "refuse_loss", "refuse_virtual"]

_BYTES = Seal()
_DRAFT = ".saredge-"
_STALE_SECONDS = 86_400
_VIRTUAL = re.compile(
    r"/vsi(mem|s3|gs|az|adls|oss|swift|(web)?hdfs|curl|g?zip|tar|7z|rar|crypt|stdout)(_\w+)?/"
)


@contextmanager
def publishing(
    target: Location,
    ours: Callable[[Path], bool],
    inputs: Iterable[str] = (),
    overwrite: bool = False,
    seal: Seal = _BYTES,
) -> Iterator[Path]:
    """A path in an empty folder. What is written there is sealed, and becomes `target`."""
    for source in inputs:
        stored = "://" not in source or source.startswith(S3)
        if stored and Location.parse(source).contains(target):
            raise InputError(f"{target} is or lies inside the input {source}: write it elsewhere")
    refuse_loss(target, ours, overwrite, seal)
    with _workspace(target) as folder:
        draft = Path(folder, "draft" + target.suffix)
        yield draft
        seal.apply(draft)
        with draft.open("r+b") as file:
            os.fsync(file)  # a network file system may not report a full disk before this
        refuse_loss(target, ours, overwrite, seal, draft)
        if target.remote:
            target.upload(draft)
        else:
            draft.replace(target.path)


def refuse_loss(
    target: Location,
    ours: Callable[[Path], bool],
    overwrite: bool = False,
    seal: Seal = _BYTES,
    draft: Path | None = None,
) -> None:
    """Refuse a target that saredge did not write and, unless `overwrite`, one edited since."""
    refuse_virtual(target)
    if not target.exists():
        return
    with _local_file(target) as former:
        if former is None or not ours(former):
            raise InputError(
                f"{target} exists and is not saredge's own work: remove it or use another name"
            )
        if overwrite or (holds := seal.holds(former)):
            return
        if holds is None and seal.may_replace_unsealed(former, draft):
            return
    cause = "has no checksum, so it may have been" if holds is None else "has been"
    raise InputError(
        f"{target} {cause} edited since saredge wrote it: "
        "use another name, or --overwrite to replace it and lose the edits"
    )


def refuse_virtual(target: Location) -> None:
    """Refuse a path in one of GDAL's virtual file systems, which would become a real folder."""
    if _VIRTUAL.match(target.text):
        raise InputError(
            f"{target} is one of GDAL's virtual paths: write to a file or to s3://bucket/key"
        )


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


@contextmanager
def _local_file(target: Location) -> Iterator[Path | None]:
    """The file, or a copy of the object. None for a folder."""
    if target.entry() is None:
        yield None
    elif not target.remote:
        yield target.path
    else:
        with TemporaryDirectory() as folder:
            copy = Path(folder, "former" + target.suffix)
            copy.write_bytes(target.read_bytes())
            yield copy
