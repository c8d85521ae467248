"""Runs a command as a process of its own, and measures it with all that it starts."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[2]
SAREDGE = [sys.executable, "-m", "saredge"]


class Failed(Exception):
    """A command's exit code and last words."""


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak: float = 0.0
    """MiB, of all the processes together."""

    def __str__(self):
        return f"{self.wall:.3g} ({self.cpu:.3g}) {self.peak:.0f}"


def best(costs):
    return Cost(*map(min, zip(*costs, strict=True)))


def whole(command, **environment):
    """From the start of the process to its end."""
    return _run(command, environment)[0]


def inside(function, *arguments):
    """What a function of `benchmarks.speed.calls` returns in a fresh process, and the peak MiB."""
    cost, printed = _run(call(function, *arguments), {})
    return json.loads(printed.splitlines()[-1]), cost.peak


def call(function, *arguments):
    """The command that calls a function of `benchmarks.speed.calls`."""
    return [sys.executable, "-m", "benchmarks.speed.calls", function, *map(json.dumps, arguments)]


def _run(command, environment):
    """Keep this process small: a child's peak memory starts from its parent's."""
    with TemporaryFile("w+") as out, TemporaryFile("w+") as errors:
        start, ended, sizes = time.perf_counter(), Event(), []
        process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | environment,
            cwd=ROOT,
            stdout=out,
            stderr=errors,
        )
        Thread(target=_watch, args=(process.pid, ended, sizes), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        ended.set()
        out.seek(0), errors.seek(0)
        if process.returncode:
            raise Failed(f"exit code {process.returncode}: {errors.read()[-300:].strip()}")
        peak = max([usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), *sizes])
        return Cost(wall, usage.ru_utime + usage.ru_stime, peak / 2**20), out.read()


def _watch(pid, ended, sizes):
    while not ended.wait(0.25):
        with suppress(psutil.Error):
            family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
            sizes.append(sum(member.memory_info().rss for member in family))
