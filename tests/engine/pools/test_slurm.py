"""Job scripts, run by stand-ins for SLURM's commands."""

import json
import os
import shlex
import signal
import sys
import tomllib
from contextlib import suppress

import psutil
import pytest

from harness.clusters import eventually, listens_on_loopback
from saredge import InputError
from saredge.engine.pools import slurm
from saredge.engine.pools.choice import open_pool
from saredge.settings.cluster import ClusterSettings
from saredge.settings.slurm import SlurmSettings
from tests.batch.jobs import CONFIGS, run, scene, states

# A job is a process group, and its number is the leader's.
COMMANDS = {
    "sbatch": """
        if [ "$1" = --test-only ]; then
            ! grep -e '-p absent' >/dev/null || { echo invalid partition >&2; exit 1; }
        else
            cp "$1" "$QUEUE/script"
            setsid bash "$QUEUE/script" >/dev/null 2>&1 </dev/null &
            echo $! | tee -a "$QUEUE/jobs"
        fi""",
    "squeue": """
        for job in $(cat "$QUEUE/jobs"); do
            if grep -qs '^State:.[^Z]' "/proc/$job/status"; then echo "$job"; fi
        done""",
    "scancel": 'kill -KILL -- "-$1"',
}
TEXT = 'it\'s "a" $(touch ran) `touch ran`; #50%'
SMALL = {"cores": 1, "memory": "2 GiB"}


@pytest.fixture
def queue(tmp_path, monkeypatch):
    """A function that lists the jobs submitted so far."""
    if sys.platform != "linux":
        pytest.skip("SLURM runs on Linux")
    for name, body in COMMANDS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "jobs").touch()
    monkeypatch.setenv("QUEUE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0.2)
    monkeypatch.chdir(tmp_path)
    return lambda: list(map(int, (tmp_path / "jobs").read_text().split()))


def job_file(folder, **settings):
    scene(folder / "a.tif")
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in (SMALL | settings).items())
    text = f'inputs = "a.tif"\n[detect]\noutput = "a.zarr"\n[slurm]\n{table}'
    (folder / "job.toml").write_text(text)
    return folder / "job.toml"


def gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_a_job_runs_with_text_as_text_and_no_secret_in_its_script(queue, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-secret-of-ours")
    python = tmp_path / TEXT
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    job = job_file(tmp_path, name=TEXT, account=TEXT, python=str(python))
    assert run(job) == 0 and states(job) == {"a": "done"}
    script = (tmp_path / "script").read_text()
    lines = [shlex.split(line) for line in script.splitlines()]
    assert ["#SBATCH", "-J", TEXT] in lines and ["#SBATCH", "-A", TEXT] in lines
    assert "a-secret" not in script and not (tmp_path / "ran").exists()
    eventually(lambda: gone(queue()[0]))
    assert run(job) == 0 and len(queue()) == 1, "a finished batch queues nothing"


def test_a_preempted_job_is_replaced_and_all_listen_on_loopback(queue):
    with (
        slurm.slurm_cluster(SlurmSettings.parse(SMALL), 120) as address,
        open_pool(ClusterSettings.parse({"scheduler": address})) as pool,
    ):
        assert listens_on_loopback(psutil.Process(queue()[0]))
        assert listens_on_loopback(psutil.Process())
        os.killpg(queue()[0], signal.SIGKILL)
        assert next(pool.map(lambda _: os.getpgrp(), [0])) == queue()[1]
    eventually(lambda: all(map(gone, queue())))


@pytest.mark.parametrize(
    ("settings", "code", "cause"),
    [
        ({"queue": "absent"}, 2, "SLURM refuses the job: invalid partition"),
        ({"python": "/absent/python"}, 1, "ended before a worker connected"),
        ({"interface": "absent0"}, 2, "is not one of"),
        ({"memory": "16"}, 2, "with its unit"),
    ],
)
def test_jobs_that_cannot_run_fail_at_once(queue, tmp_path, capsys, settings, code, cause):
    assert run(job_file(tmp_path, **settings)) == code
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("key", ["name", "queue", "account", "walltime", "python", "logs"])
def test_text_cannot_start_a_line_of_the_script(key):
    with pytest.raises(InputError, match="must be one line"):
        SlurmSettings.parse(SMALL | {key: "a\ntouch ran"})


def test_the_example_asks_for_what_it_says():
    from dask_jobqueue.slurm import SLURMJob

    from saredge.settings.jobs import Job

    options = slurm.options(Job.read(CONFIGS / "slurm.toml", {}).slurm)
    assert options.pop("scheduler_options")["interface"] == "ib0"
    script = SLURMJob("tcp://127.0.0.1:1", **options).job_script()
    for words in ("--cpus-per-task=16", "--mem=32G", "--nthreads 16", "--interface=ib0"):
        assert words in script


def test_values_may_be_typed_without_quotes_or_brackets():
    text = "walltime = 02:30:00\naccount = 1234\ndirectives = '--qos=low,long'"
    read = SlurmSettings.parse(SMALL | tomllib.loads(text))
    assert (read.walltime, read.account) == ("02:30:00", "1234")
    assert read.directives == ("--qos=low,long",)
