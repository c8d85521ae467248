"""Keeps tasks away from workers whose saredge differs from the driver's.

Every task asks for a Dask resource named after the version. A plugin grants it on each worker that
has that version, whenever it joins. Other workers are left running for their other users.
"""

from collections.abc import Callable
from typing import Any

from distributed import Client, Status, WorkerPlugin

from saredge.errors import InputError
from saredge.version import __version__

RESOURCE = f"saredge-{__version__}"


def admit_workers(client: Client) -> None:
    """Grant the resource to the workers that qualify, now and later."""
    installed = _probe()

    class Admission(WorkerPlugin):  # local, so that it is pickled by value like the probe
        name = RESOURCE
        idempotent = True

        async def setup(self, worker: Any) -> None:
            if installed() == __version__:
                await worker.set_resources(**{RESOURCE: worker.state.nthreads})
                if worker.status is Status.running:
                    # The scheduler looks at waiting tasks again only when a worker starts to run.
                    worker.status = Status.paused
                    worker.status = Status.running

    _require({"the scheduler": client.run_on_scheduler(installed)})
    client.register_plugin(Admission())


def check_workers(client: Client) -> None:
    """Refuse a cluster in which any worker has another version."""
    versions: Any = client.run(_probe(), on_error="ignore")
    _require({f"worker {address}": version for address, version in versions.items()})


def _require(versions: dict[str, str | None]) -> None:
    for member, version in versions.items():
        if version != __version__:
            found = f"saredge {version}" if version else "no saredge"
            raise InputError(f"{member} has {found}: install saredge {__version__} there")


def _probe() -> Callable[[], str | None]:
    def installed() -> str | None:  # local, so that a process without saredge can unpickle it
        try:
            import saredge
        except ImportError:
            return None
        return getattr(saredge, "__version__", None)

    return installed
