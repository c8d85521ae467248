"""Finds the AWS keys, region and server as AWS's own tools do, once for both GDAL and obstore.

Each process finds its own keys, so that none is ever pickled.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError, ConfigParseError
from botocore.session import Session
from rasterio.session import DummySession

from saredge.errors import InputError
from saredge.storage.redaction import redact

REREAD_SECONDS = 60
"""Other programs write fresh keys into the credentials file during a long run."""


class Account:
    """The region, server and keys that the environment, ~/.aws or the machine's role gives."""

    def __init__(self) -> None:
        with _signing_in():
            session = Session()
            profile = session.get_scoped_config()
            services = session.full_config.get("services", {}).get(profile.get("services"), {})
            region = os.environ.get("AWS_REGION") or session.get_config_variable("region")
        self.region: str = region or "us-east-1"
        self.endpoint: str | None = (profile | services.get("s3", {})).get("endpoint_url")
        self._lock = Lock()
        self._credentials: Any = None
        self._stale_at = 0.0

    def keys(self) -> Any:
        """The current `access_key`, `secret_key` and `token`, or None for unsigned requests.

        botocore renews those of a role ten minutes or more before they expire.
        """
        with self._lock, _signing_in():
            if time.monotonic() >= self._stale_at:
                self._credentials = _find_credentials()
                from_file = getattr(self._credentials, "method", "").endswith("-file")
                self._stale_at = time.monotonic() + (REREAD_SECONDS if from_file else float("inf"))
            return self._credentials and self._credentials.get_frozen_credentials()


class GdalSession(DummySession):  # type: ignore[misc]
    """Hands GDAL the account's keys, so that it looks for none of its own.

    rasterio takes keys only from a session, and its own needs boto3.
    """

    def __init__(self) -> None:
        keys = account().keys()
        self.credentials = {
            "AWS_REGION": account().region,
            "AWS_NO_SIGN_REQUEST": "NO" if keys else "YES",
        }
        if keys:
            self.credentials["AWS_ACCESS_KEY_ID"] = keys.access_key
            self.credentials["AWS_SECRET_ACCESS_KEY"] = keys.secret_key
            self.credentials["AWS_SESSION_TOKEN"] = keys.token or ""

    def get_credential_options(self) -> dict[str, str]:
        return self.credentials


def account() -> Account:
    """This process's account. It is found again when an AWS_ variable changes."""
    return _account(tuple(item for item in os.environ.items() if item[0].startswith("AWS_")))


@lru_cache(maxsize=1)
def _account(environment: object) -> Account:
    return Account()


def _find_credentials() -> Any:
    if _switched_on("AWS_NO_SIGN_REQUEST"):
        return None
    session = Session()
    credentials = session.get_credentials()
    if credentials is None and session.profile:
        raise InputError(f"the AWS profile {session.profile!r} has no keys")
    if credentials is None and not _switched_on("AWS_EC2_METADATA_DISABLED"):
        raise InputError(
            "found no AWS keys and no role: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "or AWS_PROFILE, or AWS_NO_SIGN_REQUEST=yes for a public bucket"
        )
    return credentials


def _switched_on(name: str) -> bool:
    return os.environ.get(name, "").lower() in ("1", "on", "true", "yes")


@contextmanager
def _signing_in() -> Iterator[None]:
    try:
        yield
    except ConfigParseError as error:
        raise InputError(f"{error}: it must be an INI file with no byte-order mark") from None
    except (BotoCoreError, ClientError, RuntimeError) as error:  # the last for expired keys
        raise InputError(redact(f"cannot sign in to AWS: {error}")) from None
