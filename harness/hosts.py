"""Hosts as network namespaces, on a bridge that has a namespace of its own and no way out.

It needs root and iproute2.
"""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

ROOT = Path(__file__).parents[1]
_INHERITED = "PATH", "PYTHONPATH", "NUMBA_", "OMP_", "OPENBLAS_", "SAREDGE_"


def _ip(*words):
    subprocess.run(["ip", *words], check=True, timeout=30)


class Network(ExitStack):
    """A context manager. On leaving, it kills what its hosts ran and deletes their namespaces."""

    def __init__(self, folder, environment):
        super().__init__()
        self.folder, self.environment = folder, environment
        self.name, self.hosts = f"saredge-{uuid4().hex[:8]}", []

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            self.add_namespace(self.name)
            _ip("-n", self.name, "link", "add", "switch", "up", "type", "bridge")
            undo.pop_all()
        return self

    def add_namespace(self, name):
        _ip("netns", "add", name)
        self.callback(_ip, "netns", "delete", name)
        _ip("-n", name, "link", "set", "lo", "up")

    def add_host(self):
        self.hosts.append(Host(self, len(self.hosts) + 1))
        return self.hosts[-1]


def address(number):
    """A host's address, from the range that is reserved for examples."""
    return f"192.0.2.{number}"


class Host:
    """A namespace with one link to the bridge, and a working folder of its own."""

    def __init__(self, network, number):
        self.network, self.address, self.port = network, address(number), f"host{number}"
        self.name, self.folder = f"{network.name}-{number}", network.folder / self.port
        self.folder.mkdir()
        network.add_namespace(self.name)
        peer = "peer", "name", "eth0", "netns", self.name
        _ip("-n", network.name, "link", "add", self.port, "master", "switch", "type", "veth", *peer)
        _ip("-n", self.name, "address", "add", f"{self.address}/24", "dev", "eth0")
        _ip("-n", self.name, "link", "set", "eth0", "up")
        self.set_link("up")

    def set_link(self, state):
        """Take the bridge's end "up" or "down". No connection is told."""
        _ip("-n", self.network.name, "link", "set", self.port, state)

    def start(self, name, *command):
        """Start a process, whose output goes to `name`.log in the host's folder."""
        inherited = {key: value for key, value in os.environ.items() if key.startswith(_INHERITED)}
        path = os.pathsep.join(filter(None, [inherited.get("PYTHONPATH"), str(ROOT)]))
        own = {"HOME": str(self.folder), "TMPDIR": str(self.folder), "PYTHONPATH": path}
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(
                ["ip", "netns", "exec", self.name, *map(str, command)],
                cwd=self.folder,
                env=inherited | own | self.network.environment,
                stdout=log,
                stderr=log,
            )
        self.network.callback(process.wait)
        self.network.callback(process.kill)
        return process

    def run(self, name, *command, seconds=600):
        self.finish(name, self.start(name, *command), seconds)

    def finish(self, name, process, seconds=600):
        """Wait for a process, and raise its log if it fails."""
        if process.wait(seconds):
            raise RuntimeError((self.folder / f"{name}.log").read_text())
