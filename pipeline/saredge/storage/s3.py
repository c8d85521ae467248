"""Connects to S3 through obstore, with the patience for a busy server and a slow line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from obstore import exceptions
from obstore.store import S3Store
from zarr.abc.store import ByteRequest, RangeByteRequest
from zarr.storage import ObjectStore

from saredge.errors import InputError, RunError
from saredge.storage import aws
from saredge.storage.redaction import redact

SILENCE_SECONDS = 60.0
"""How long a server may send nothing before the request is made again."""
SLOWEST_UPLOAD = 32 << 10
"""Bytes a second. A server is silent until it has the whole of a part."""
MOST_PARTS, SMALLEST_PART = 10_000, 5 << 20  # S3's limits on one upload
UPLOAD_MEMORY = 64 << 20
_REPLY = re.compile(r"<Code>(.*?)</Code>\s*<Message>(.*?)</Message>")
# With the default pauses, all ten retries were spent in 1.4 s.
_PAUSES = {"init_backoff": timedelta(seconds=0.2), "base": 3, "max_backoff": timedelta(seconds=4)}


class Denied(RunError):
    """The server does not allow this request with these keys."""


def connect(url: str, endpoint: str | None, sending: int = 0) -> S3Store:
    """The objects below s3://bucket/prefix, with time to send `sending` bytes at once."""
    return _connect(url, endpoint, SILENCE_SECONDS + sending / SLOWEST_UPLOAD, aws.account())


def upload(file: Path, bucket: str, key: str, endpoint: str | None) -> None:
    """Send a file in parts that are large enough for S3 to take them all."""
    size = file.stat().st_size
    part = max(SMALLEST_PART, -(-size // MOST_PARTS))
    at_once = max(1, UPLOAD_MEMORY // part)
    store = connect(bucket, endpoint, min(size, part * at_once))
    store.put(key, file, chunk_size=part, max_concurrency=at_once)


def open_zarr(url: str, endpoint: str | None, read_only: bool) -> "ZarrStore":
    """The Zarr store at this URL."""
    return ZarrStore(connect(url, endpoint), read_only=read_only)


class ZarrStore(ObjectStore):  # type: ignore[type-arg]
    """A Zarr store that reconnects when it is unpickled, and whose errors are short."""

    @property
    def url(self) -> str:
        return f"s3://{self.store.config['bucket']}/{self.store.prefix or ''}"

    def __reduce__(self) -> tuple[Any, ...]:
        return open_zarr, (self.url, self.store.config.get("endpoint"), self.read_only)

    async def get(self, key: str, prototype: Any, byte_range: ByteRequest | None = None) -> Any:
        """The object, or None if it is missing. Zarr's own gives None for a missing bucket too."""
        part: Any = byte_range and asdict(byte_range)  # obstore too says `offset` and `suffix`
        if isinstance(byte_range, RangeByteRequest):
            part = byte_range.start, byte_range.end
        with suppress(FileNotFoundError), errors(f"{self.url}/{key}"):
            reply = await self.store.get_async(key, options={"range": part} if part else None)
            return prototype.buffer.from_bytes(await reply.bytes_async())
        return None

    async def set(self, key: str, value: Any) -> None:
        with errors(f"{self.url}/{key}"):
            await super().set(key, value)

    async def delete(self, key: str) -> None:
        with errors(f"{self.url}/{key}"):
            await super().delete(key)


@contextmanager
def errors(where: object) -> Iterator[None]:
    """Shorten the object store's errors to one line. The server's full reply can quote a token."""
    try:
        yield
    except exceptions.AlreadyExistsError:
        raise FileExistsError(f"{where} exists") from None
    except (FileNotFoundError, exceptions.BaseError) as error:
        cause = _cause(error)
        if cause.startswith("NoSuchBucket"):
            raise InputError(f"{where}: {cause}") from None
        if cause.startswith("AccessDenied") or isinstance(error, exceptions.PermissionDeniedError):
            raise Denied(f"{where}: {cause}") from None
        kind = FileNotFoundError if isinstance(error, FileNotFoundError) else RunError
        raise kind(f"{where}: {cause}") from None


def _cause(error: Exception) -> str:
    reply = _REPLY.search(str(error))
    return redact(f"{reply[1]}: {reply[2]}" if reply else str(error).partition("\n")[0])


@lru_cache(maxsize=32)
def _connect(url: str, endpoint: str | None, silence: float, account: aws.Account) -> S3Store:
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    options: dict[str, Any] = {
        "region": account.region,
        "client_options": {
            "allow_http": bool(endpoint and endpoint.startswith("http://")),
            "read_timeout": timedelta(seconds=silence),
            "timeout": timedelta(days=7),  # the default would end any transfer after 30 s
        },
        "retry_config": {
            "backoff": _PAUSES,
            "max_retries": 10,
            "retry_timeout": timedelta(seconds=silence + 30),
        },
    }
    options |= {"endpoint": endpoint} if endpoint else {}
    signed = {"credential_provider": partial(_keys, account)}
    options |= signed if account.keys() else {"skip_signature": True}
    return S3Store(bucket, prefix=prefix or None, **options)


def _keys(account: aws.Account) -> dict[str, Any]:
    """The keys for the next minute: obstore asks again five minutes before `expires_at`."""
    if (keys := account.keys()) is None:
        raise InputError("the AWS keys have gone")
    return {
        "access_key_id": keys.access_key,
        "secret_access_key": keys.secret_key,
        "token": keys.token,
        "expires_at": datetime.now(UTC) + timedelta(minutes=6),
    }
