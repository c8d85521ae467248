"""Connections to S3. Each process finds its own keys, so that none is ever pickled."""

import os
import re
from collections.abc import Iterator
from configparser import ConfigParser, SectionProxy
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from obstore import exceptions
from obstore.store import S3Store
from zarr.storage import ObjectStore

from saredge.errors import InputError, RunError
from saredge.storage.redaction import redact

_KEY_SOURCES = ("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_")
_REPLY = re.compile(r"<Code>(.*?)</Code>\s*<Message>(.*?)</Message>")
# With the default pauses, all ten retries were spent in 1.4 s.
_RETRIES: Any = {
    "backoff": {
        "init_backoff": timedelta(seconds=0.2),
        "base": 3,
        "max_backoff": timedelta(seconds=4),
    },
    "max_retries": 10,
    "retry_timeout": timedelta(seconds=60),
}


def connect(url: str, endpoint: str | None) -> S3Store:
    """The objects below s3://bucket/prefix."""
    environment = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
    return _connect(url, endpoint, environment)


def open_zarr(url: str, endpoint: str | None, read_only: bool) -> "ZarrStore":
    return ZarrStore(connect(url, endpoint), read_only=read_only)


class ZarrStore(ObjectStore):  # type: ignore[type-arg]
    """A Zarr store that reconnects when it is unpickled, and whose errors are short."""

    @property
    def url(self) -> str:
        return f"s3://{self.store.config['bucket']}/{self.store.prefix or ''}"

    def __reduce__(self) -> tuple[Any, ...]:
        return open_zarr, (self.url, self.store.config.get("endpoint"), self.read_only)

    async def get(self, key: str, *arguments: Any, **options: Any) -> Any:
        with errors(f"{self.url}/{key}"):
            return await super().get(key, *arguments, **options)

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
        kind = FileNotFoundError if isinstance(error, FileNotFoundError) else RunError
        wrong = cause.startswith("NoSuchBucket")
        raise (InputError if wrong else kind)(f"{where}: {cause}") from None


def _cause(error: Exception) -> str:
    reply = _REPLY.search(str(error))
    return redact(f"{reply[1]}: {reply[2]}" if reply else str(error).partition("\n")[0])


@lru_cache(maxsize=32)
def _connect(url: str, endpoint: str | None, environment: object) -> S3Store:
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    server: dict[str, Any] = {"endpoint": endpoint} if endpoint else {}
    return S3Store(
        bucket,
        prefix=prefix or None,
        client_options={"allow_http": bool(endpoint and endpoint.startswith("http://"))},
        retry_config=_RETRIES,
        **server,
        **_signing(),
    )


def _signing() -> dict[str, Any]:
    """The usual order of AWS clients. obstore itself knows no profiles, nor these two switches."""
    if _switched_on("AWS_NO_SIGN_REQUEST"):
        return {"skip_signature": True}
    if any(name.startswith(_KEY_SOURCES) for name in os.environ):
        return {}
    if _profile() is not None:
        return {"credential_provider": _profile_keys}
    if profile := os.environ.get("AWS_PROFILE"):
        raise InputError(
            f"the AWS profile {profile!r} has no keys in the credentials file: "
            "export its keys, or unset AWS_PROFILE to use the machine's role"
        )
    return {"skip_signature": True} if _switched_on("AWS_EC2_METADATA_DISABLED") else {}


def _switched_on(name: str) -> bool:
    return os.environ.get(name, "").lower() in ("1", "on", "true", "yes")


def _profile() -> SectionProxy | None:
    profiles = ConfigParser(interpolation=None)
    file = os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")
    profiles.read(Path(file).expanduser(), encoding="utf-8-sig")
    name = os.environ.get("AWS_PROFILE", "default")
    return profiles[name] if profiles.has_option(name, "aws_access_key_id") else None


def _profile_keys() -> dict[str, Any]:
    profile: Any = _profile()
    return {
        "access_key_id": profile["aws_access_key_id"],
        "secret_access_key": profile["aws_secret_access_key"],
        "token": profile.get("aws_session_token"),
        "expires_at": datetime.now(UTC) + timedelta(minutes=10),
    }
