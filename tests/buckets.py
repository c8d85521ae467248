"""A real S3 server on loopback: MinIO, which `.ci/s3` installs."""

import os
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path
from uuid import uuid4

import pytest

from harness.clusters import eventually

BUCKET = "saredge"
KEY, SECRET = "dummy-access-key", "dummy-secret-key"
INSTALLED = Path(__file__).parents[1] / ".venv" / "minio" / "bin"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _answers(endpoint):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{endpoint}/minio/health/cluster", timeout=5):
            return True
    except OSError:
        return False


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    """The URL of a server with one empty bucket."""
    program = shutil.which("minio") or shutil.which("minio", path=INSTALLED)
    if not program:
        pytest.skip("no S3 server: run .ci/s3, or put minio on PATH")
    folder, address = tmp_path_factory.mktemp("s3"), f"127.0.0.1:{free_port()}"
    (folder / "data" / BUCKET).mkdir(parents=True)
    environment = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_CI_CD": "on",  # allocates no large buffers
    }
    command = [program, "server", "--quiet", "--address", address, str(folder / "data")]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: _answers(f"http://{address}"))
            yield f"http://{address}"
        finally:
            server.kill()


@pytest.fixture
def bucket(s3_endpoint, monkeypatch):
    """An empty s3:// folder, with the environment set to reach it and nothing else."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return f"s3://{BUCKET}/{uuid4().hex}"
