"""Workers from SLURM, through dask-jobqueue."""

import logging
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any

import psutil

from saredge.engine.pools.base import ClusterLost
from saredge.engine.pools.distributed import LOOPBACK, private_scheduler
from saredge.errors import InputError
from saredge.settings.slurm import SlurmSettings
from saredge.storage.redaction import redact

POLL_SECONDS = 30.0

log = logging.getLogger(__name__)


@contextmanager
def slurm_cluster(settings: SlurmSettings, wait: float) -> Iterator[str]:
    """A scheduler's address. Its jobs are replaced when they end, and cancelled on leaving."""
    _check_machine(settings)
    Path(settings.logs).mkdir(parents=True, exist_ok=True)
    with _cluster_class()(**options(settings)) as cluster:
        _check_script(cluster.job_script())
        cluster.scale(jobs=settings.jobs)
        log.info("asked SLURM for %d workers, with logs in %s", settings.jobs, settings.logs)
        _await_first(cluster, settings, wait)
        with _refilled(cluster, settings.jobs):
            yield cluster.scheduler_address


def options(settings: SlurmSettings) -> dict[str, Any]:
    """SLURMCluster's keywords. It pastes them into the script as they are, so they are quoted."""
    network = {"interface": settings.interface} if settings.interface else {"host": LOOPBACK}
    listening = [f"--{name}={shlex.quote(value)}" for name, value in network.items()]
    logs = shlex.quote(settings.logs.replace("%", "%%") + "/worker-%j.log")
    return {
        "cores": settings.cores,
        "processes": 1,  # Dask notices the end of a job only if it held one worker
        "memory": settings.memory,
        "walltime": shlex.quote(settings.walltime),
        "queue": settings.queue and shlex.quote(settings.queue),
        "account": settings.account and shlex.quote(settings.account),
        "job_name": shlex.quote(settings.name),
        "python": shlex.quote(settings.python or sys.executable),
        "job_extra_directives": [f"--output={logs}", *settings.directives],
        "job_script_prologue": list(settings.prologue),
        "worker_extra_args": [*listening, "--no-dashboard", f"--dashboard-address={LOOPBACK}:0"],
        "scheduler_options": network | private_scheduler(),
    }


def _cluster_class() -> Any:
    try:
        from dask_jobqueue.slurm import SLURMCluster
    except ImportError:
        raise InputError("[slurm] needs dask-jobqueue: pip install dask-jobqueue") from None
    return SLURMCluster


def _check_machine(settings: SlurmSettings) -> None:
    if not shutil.which("sbatch"):
        raise InputError("[slurm] needs sbatch: run on a login node, or add --scheduler threads")
    if settings.interface and settings.interface not in (known := psutil.net_if_addrs()):
        raise InputError(f"interface = {settings.interface!r} is not one of {', '.join(known)}")


def _check_script(script: str) -> None:
    """Dask submits in the background, where a refusal would look like a long queue."""
    trial = _call("sbatch", "--test-only", script=script)
    if trial.returncode:
        raise InputError(f"SLURM refuses the job: {redact(' '.join(trial.stderr.split()))}")


def _await_first(cluster: Any, settings: SlurmSettings, wait: float) -> None:
    """Tell a long queue from jobs that end before their workers connect."""
    start = polled = time.monotonic()
    while not cluster.scheduler.workers:
        now = time.monotonic()
        if now - start > wait:
            raise ClusterLost(f"no SLURM job has started in {wait:g} s: raise --wait")
        if now - polled > min(now - start + 1, 2 * POLL_SECONDS) / 2:  # often at first
            polled = now
            if len(_ended(cluster)) == settings.jobs:
                raise ClusterLost(
                    f"the SLURM jobs ended before a worker connected: see {settings.logs}"
                    + ("" if settings.interface else "; other nodes need slurm.interface")
                )
        time.sleep(0.1)


def _ended(cluster: Any) -> list[str]:
    """The workers whose jobs have left the queue. A controller that is busy tells nothing."""
    jobs = {name: job.job_id for name, job in dict(cluster.workers).items() if job.job_id}
    listing = _call("squeue", "--me", "--all", "--noheader", "--format=%i")
    queued = listing.stdout.split()
    return [] if listing.returncode else [name for name, job in jobs.items() if job not in queued]


def _call(*command: str, script: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=script, capture_output=True, text=True, check=False)


@contextmanager
def _refilled(cluster: Any, jobs: int) -> Iterator[None]:
    """Replace jobs that were pre-empted or ran out of time."""
    leaving = Event()

    def refill() -> None:
        while not leaving.wait(POLL_SECONDS):
            if ended := _ended(cluster):
                log.info("replacing %d SLURM jobs that have ended", len(ended))
                cluster.sync(cluster.scale_down, ended)
            cluster.scale(jobs=jobs)

    thread = Thread(target=refill, daemon=True)
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        thread.join()
