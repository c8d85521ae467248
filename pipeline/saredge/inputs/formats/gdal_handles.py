"""Opens GDAL datasets, and lends them to the threads that read windows."""

import threading
import warnings
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import rasterio
from rasterio.env import get_gdal_config, getenv, set_gdal_config
from rasterio.errors import NotGeoreferencedWarning

from saredge.storage.location import Location, gdal_options

MOST_IDLE = 32
CACHE_BYTES = 32 << 20
"""For each thread that reads. Left alone, GDAL fills 5% of the memory in each process."""

_STRICT = {"VRT_NUM_THREADS": "1", "GTI_NUM_THREADS": "1", "GTIFF_IGNORE_READ_ERRORS": "NO"}
"""When GDAL 3.10 reads a mosaic's frames in threads, it loses their errors and gives nodata."""

_LOCK = threading.RLock()
_QUIET = threading.Lock()


@contextmanager
def opened(where: Location | str, mode: str = "r", **keywords: Any) -> Iterator[Any]:
    """A rasterio dataset. An image without georeferencing draws no warning."""
    with _environment(where), _open(where, mode, **keywords) as dataset:
        yield dataset


@dataclass(frozen=True)
class DatasetHandle:
    """Lends an open dataset to one thread at a time: it is too dear to open for each window.

    Each opening parses a mosaic's VRT, asks S3 for a header or inflates an archive from its start.
    """

    where: Location | str
    key: str

    @classmethod
    def create(cls, where: Location | str) -> "DatasetHandle":
        handle = cls(where, uuid4().hex)
        weakref.finalize(handle, _POOL.forget, handle.key)
        return handle

    @contextmanager
    def borrowed(self) -> Iterator[Any]:
        with _environment(self.where), _POOL.small_cache():
            # A dataset signs with the AWS keys that it was opened with, and a role's keys expire.
            signer = getenv().get("AWS_ACCESS_KEY_ID")
            dataset, opener = _POOL.take(self.key) or (None, None)
            if dataset is None or opener != signer:
                dataset = _open(self.where)
            yield dataset
            _POOL.put(self.key, (dataset, signer))


class _Pool:
    """This process's idle datasets. One that is dropped closes."""

    def __init__(self) -> None:
        self._idle: deque[tuple[str, Any]] = deque(maxlen=MOST_IDLE)
        self._readers = self._usual_cache = 0

    def take(self, key: str) -> Any:
        with _LOCK:
            for entry in reversed(list(self._idle)):
                if entry[0] == key:
                    self._idle.remove(entry)
                    return entry[1]
        return None

    def put(self, key: str, dataset: Any) -> None:
        with _LOCK:
            self._idle.append((key, dataset))

    def forget(self, key: str) -> None:
        while self.take(key):
            pass

    @contextmanager
    def small_cache(self) -> Iterator[None]:
        """Shrink GDAL's process-wide cache until the last reader is done."""
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        with _LOCK:
            if not self._readers:
                self._usual_cache = get_gdal_config("GDAL_CACHEMAX")
            self._readers += change
            set_gdal_config("GDAL_CACHEMAX", self._readers * CACHE_BYTES or self._usual_cache)


_POOL = _Pool()


def _environment(where: Location | str) -> Any:
    # GDAL would keep what it has read of an S3 object even after the object is replaced.
    return rasterio.Env(CPL_VSIL_CURL_NON_CACHED="/vsis3/", **_STRICT, **gdal_options(where))


def _open(where: Location | str, mode: str = "r", **keywords: Any) -> Any:
    name = where.gdal_path if isinstance(where, Location) else where
    with _QUIET, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(name, mode, **keywords)
