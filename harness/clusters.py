"""Real clusters of separately started `dask scheduler` and `dask worker` processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]


def eventually(condition, seconds=120):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.05)
    return outcome


def listens_on_loopback(process):
    """Whether a process and its descendants listen there, and nowhere else."""
    family = [process, *process.children(recursive=True)]
    sockets = [socket for member in family for socket in member.net_connections()]
    hosts = {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}
    return hosts - {"::1"} == {"127.0.0.1"}


class Cluster:
    """A context manager. `scheduler` and `workers` are processes, which a test may kill."""

    def __init__(self, folder, workers=2, threads=1):
        self.folder, self.file, self.threads = folder, folder / "scheduler.json", threads
        self.scheduler = self._start("scheduler", "--port=0")
        self.workers = []
        for _ in range(workers):
            self.add_worker()

    @property
    def address(self):
        eventually(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        return json.loads(self.file.read_text())["address"]

    def add_worker(self, first_on_path=None):
        """Start a worker. It imports from `first_on_path` before anywhere else."""
        options = [f"--nthreads={self.threads}", "--no-nanny", "--memory-limit=4GiB"]
        self.workers.append(self._start("worker", *options, first_on_path=first_on_path))
        return self.workers[-1]

    def ready(self):
        """Wait for every living worker, and return the address."""
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(sum(worker.poll() is None for worker in self.workers), 120)
        return self.address

    def _start(self, role, *options, first_on_path=None):
        private = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *private, *options]
        path = os.pathsep.join(str(folder) for folder in (first_on_path, ROOT) if folder)
        with (self.folder / f"{role}.log").open("a") as log:
            return subprocess.Popen(
                [*command, f"--scheduler-file={self.file}"],
                env=os.environ | {"PYTHONPATH": path, "DASK_TEMPORARY_DIRECTORY": str(self.folder)},
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()
