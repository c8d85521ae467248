"""Reads, writes and lists files in one way, on disk or at s3:// URLs.

A location holds no secret, so it can be pickled, logged and recorded.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

from saredge.errors import InputError
from saredge.storage.redaction import redact

if TYPE_CHECKING:
    from obstore.store import S3Store
    from zarr.abc.store import Store

S3 = "s3://"
_VSIS3 = "/vsis3/"
_GDAL_HTTP = {
    "GDAL_HTTP_MAX_RETRY": "6",  # GDAL's own default is none
    "GDAL_HTTP_RETRY_DELAY": "0.2",  # it doubles or more each time
    "GDAL_HTTP_LOW_SPEED_LIMIT": "1",
    "GDAL_HTTP_LOW_SPEED_TIME": "60",
}


def _endpoint() -> str | None:
    names = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
    return next(filter(None, map(os.environ.get, names)), None)


class Entry(NamedTuple):
    """A file or object. `version` changes when it is rewritten."""

    name: str
    size: int
    version: str


@dataclass(frozen=True)
class Location:
    """A file or folder: an absolute path, or s3://bucket/key."""

    text: str
    endpoint: str | None = field(default_factory=_endpoint, compare=False, repr=False)
    """The S3 server. It travels with the location, so that workers use the driver's."""

    @classmethod
    def parse(cls, where: "str | os.PathLike[str] | Location") -> "Location":
        if isinstance(where, Location):
            return where
        text = os.fspath(where)
        scheme, separator, rest = text.partition("://")
        if not separator:
            return cls(os.path.abspath(Path(text).expanduser()))  # noqa: PTH100 (keeps links)
        if scheme.lower() != "s3" or not rest.partition("/")[0]:
            raise InputError(f"{redact(text)} is neither a path nor s3://bucket/key")
        if redact(text) != text or "@" in rest.partition("/")[0]:
            raise InputError(
                "an s3:// URL cannot carry keys or a query: "
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        from saredge.storage.aws import account

        text = S3 + "/".join(part for part in rest.split("/") if part)
        return cls(text, _endpoint() or account().endpoint)

    def __str__(self) -> str:
        return self.text

    def __truediv__(self, name: str) -> "Location":
        return replace(self, text=f"{self.text}/{name}" if self.remote else str(self.path / name))

    @property
    def remote(self) -> bool:
        return self.text.startswith(S3)

    @property
    def path(self) -> Path:
        """The path of a local location."""
        if self.remote:
            raise InputError(f"{self} must be a local path")
        return Path(self.text)

    @property
    def name(self) -> str:
        return self.text.rpartition("/")[2] if self.remote else self.path.name

    @property
    def suffix(self) -> str:
        """The name's last suffix, in lower case."""
        return PurePosixPath(self.name).suffix.lower()

    @property
    def parent(self) -> "Location":
        if not self.remote:
            return Location(str(self.path.parent))
        return replace(self, text=self.text.rpartition("/")[0]) if self._key else self

    @property
    def gdal_path(self) -> str:
        """The name under which GDAL opens it, inside `rasterio.Env(**gdal_options(self))`."""
        if self.text.encode(errors="replace").decode() != self.text:
            raise InputError(f"GDAL cannot open {self.text!a}, which is not UTF-8: rename it")
        return _VSIS3 + self.text.removeprefix(S3) if self.remote else self.text

    @property
    def ogr_path(self) -> Path:
        """The path for pyogrio, which would take all up to a "!" for an archive, and drop it."""
        if "!" in self.text:
            raise InputError(f"{self} has a '!' in its path, which vector files cannot have")
        return Path(self.gdal_path)

    def contains(self, other: "Location") -> bool:
        """Whether `other` is this location or lies inside it, links followed."""
        if self.remote or other.remote:
            return f"{other}/".startswith(f"{self}/")
        return other.path.resolve().is_relative_to(self.path.resolve())

    def zarr_store(self, read_only: bool = False) -> "Store":
        if self.remote:
            from saredge.storage import s3

            return s3.open_zarr(self.text, self.endpoint, read_only)
        from zarr.storage import LocalStore

        return LocalStore(self.path, read_only=read_only)

    def exists(self) -> bool:
        """Whether anything is here. A place that cannot be examined is an error."""
        if self.remote:
            return self.is_folder() or self.entry() is not None
        with suppress(FileNotFoundError, NotADirectoryError):
            return bool(self.path.lstat())
        return False

    def is_folder(self) -> bool:
        if not self.remote:
            return self.path.is_dir()
        from saredge.storage.s3 import Denied

        try:
            with self._bucket() as bucket:
                return any(bucket.list(self._key, chunk_size=1))
        except Denied as refusal:
            with suppress(Denied):
                if self.entry():  # the keys may read objects, but not list them
                    return False
            raise Denied(
                f"{refusal.args[0].rstrip('.')}. It is no object that these keys can read, "
                "and a folder or a new output needs s3:ListBucket"
            ) from None

    def entry(self) -> Entry | None:
        """This file's size and version, or None if it is no file."""
        if not self.remote:
            return _local_entry(self.name, self.path) if self.path.is_file() else None
        from saredge.storage.s3 import Denied

        try:
            with suppress(FileNotFoundError), self._bucket() as bucket:
                return _remote_entry(self.name, bucket.head(self._key)) if self._key else None
        except Denied:
            # Keys that may not list are refused for a missing object. Nothing lies inside a file.
            with suppress(Denied):
                if (above := self.parent.entry()) and above.size:
                    return None
            raise
        return None

    def children(self) -> list[str]:
        """The sorted names of the files and folders directly inside; none if it is no folder."""
        if not self.remote:
            return sorted(child.name for child in self.path.iterdir()) if self.is_folder() else []
        with self._bucket() as bucket:
            found = bucket.list_with_delimiter(self._key)
        keys = [*found["common_prefixes"], *(meta["path"] for meta in found["objects"])]
        return sorted({key.rpartition("/")[2] for key in keys})

    def walk(self) -> Iterator[Entry]:
        """Every file below this folder, named from here, in no fixed order."""
        if not self.remote:
            yield from _local_entries(self.text, "") if self.is_folder() else ()
            return
        with self._bucket() as bucket:
            for meta in (meta for page in bucket.list(self._key) for meta in page):
                yield _remote_entry(meta["path"].removeprefix(self._key).lstrip("/"), meta)

    def sizes(self, names: Collection[str]) -> dict[str, int]:
        """The sizes of those of these files below it that exist.

        On S3 it lists from the first name until all are found, so they should lie close together.
        """
        if not self.remote or len(names) < 2:
            return {name: entry.size for name in names if (entry := (self / name).entry())}
        wanted, found = {(self / name)._key: name for name in names}, dict[str, int]()
        with self._bucket() as bucket:
            for page in bucket.list(self._key, offset=min(wanted)[:-1], chunk_size=1000):
                found |= {wanted[m["path"]]: m["size"] for m in page if m["path"] in wanted}
                if len(found) == len(wanted):
                    break
        return found

    def read_bytes(self) -> bytes:
        """The content. Raises `FileNotFoundError` if there is none."""
        if not self.remote:
            return self.path.read_bytes()
        with self._bucket() as bucket:
            return bytes(bucket.get(self._key).bytes())

    def write_bytes(self, content: bytes, exclusive: bool = False) -> None:
        """Write all or nothing. If `exclusive`, an existing file is a `FileExistsError`."""
        if self.remote:
            with self._bucket() as bucket:
                mode: Any = "create" if exclusive else "overwrite"
                bucket.put(self._key, content, mode=mode, use_multipart=False)
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f".{uuid4().hex}.partial")
        try:
            draft.write_bytes(content)
            (os.link if exclusive else os.replace)(draft, self.path)
        finally:
            draft.unlink(missing_ok=True)

    def upload(self, file: Path) -> None:
        """Copy a local file of any size to this s3:// location, all or nothing."""
        from saredge.storage import s3

        with s3.errors(self):
            s3.upload(file, self._root, self._key, self.endpoint)

    def copy_to(self, target: "Location") -> None:
        """Copy this file, inside the server where both lie in one bucket."""
        if not (self.remote and self._root == target._root):
            return target.write_bytes(self.read_bytes())
        with self._bucket() as bucket:
            return bucket.copy(self._key, target._key)

    def delete(self) -> None:
        """Remove this file or folder, if it exists."""
        if self.remote:
            with self._bucket() as bucket:
                for page in bucket.list(self._key, chunk_size=1000):
                    bucket.delete([meta["path"] for meta in page])
                bucket.delete(self._key)
        elif self.path.is_dir() and not self.path.is_symlink():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)

    def delete_files(self, names: Collection[str]) -> None:
        """Remove those of these files below it that exist."""
        if self.remote:
            with self._bucket() as bucket:
                return bucket.delete([(self / name)._key for name in names])
        for name in names:
            (self.path / name).unlink(missing_ok=True)
        return None

    @property
    def _key(self) -> str:
        return self.text.removeprefix(S3).partition("/")[2]

    @property
    def _root(self) -> str:
        return self.text.removesuffix(self._key).rstrip("/")

    @contextmanager
    def _bucket(self) -> Iterator["S3Store"]:
        from saredge.storage import s3

        with s3.errors(self):
            yield s3.connect(self._root, self.endpoint)


def gdal_options(where: Location | str | None = None) -> dict[str, Any]:
    """Keywords for `rasterio.Env` with which GDAL reaches S3 as obstore does."""
    options: dict[str, Any] = {name: os.environ.get(name, at) for name, at in _GDAL_HTTP.items()}
    endpoint = where.endpoint if isinstance(where, Location) else _endpoint()
    if _reads_s3(where):
        from saredge.storage.aws import GdalSession, account

        endpoint = endpoint or account().endpoint
        options["session"] = GdalSession()
    if endpoint:  # before 3.11 GDAL ignores AWS_ENDPOINT_URL
        parts = urlsplit(endpoint)
        options["AWS_S3_ENDPOINT"] = parts.netloc + parts.path.rstrip("/")
        options["AWS_HTTPS"] = "NO" if parts.scheme == "http" else "YES"
        options["AWS_VIRTUAL_HOSTING"] = "FALSE"
    return options


def _reads_s3(where: Location | str | None) -> bool:
    """Whether this name leads GDAL to S3. Signing in can take seconds, so no other name does it."""
    if not isinstance(where, Location):
        return _VSIS3 in (where or "")
    if where.remote:
        return True
    return where.suffix == ".vrt" and _names_s3(where, where.entry())


@lru_cache(maxsize=32)
def _names_s3(vrt: Location, version: Entry | None) -> bool:
    return version is not None and _VSIS3.encode() in vrt.read_bytes()


def _local_entries(folder: str, prefix: str) -> Iterator[Entry]:
    """The files below a folder. pathlib took a third of the driver's time on a large store."""
    with os.scandir(folder) as children:
        for child in children:
            if child.is_dir(follow_symlinks=False):
                yield from _local_entries(child.path, f"{prefix}{child.name}/")
            elif child.is_file():
                yield _local_entry(prefix + child.name, child)


def _local_entry(name: str, path: "Path | os.DirEntry[str]") -> Entry:
    status = path.stat()
    return Entry(name, status.st_size, str(status.st_mtime_ns))


def _remote_entry(name: str, meta: Any) -> Entry:
    return Entry(name, meta["size"], meta["e_tag"] or meta["last_modified"].isoformat())
