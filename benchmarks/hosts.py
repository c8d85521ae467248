"""Real jobs on three hosts that share only an S3 server, while one host is cut off.

python -m benchmarks.hosts [JOB...] [--side PIXELS] [--keep FOLDER]

It needs root, iproute2 and minio. The hosts are network namespaces. Each runs a worker, and the
first also runs the server, the scheduler and the driver. When a quarter of the tiles are stored,
the third host's link goes down. It comes up again after the run, so that the worker can write
whatever it still holds. Then every file of the arrays is compared with that of a local run.
"""

import argparse
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.mosaics import simulated, write_mosaic
from harness.clusters import eventually
from harness.hosts import Network, address

JOBS = {
    "detect": ["detect"],
    "repairs": ["detect", "--run-in=0"],
    "water": ["water"],
}
TILE = 512
LINGER = 30
"""Seconds for which the lost worker may write again, unless it ends sooner."""
BUCKET, SERVER, SCHEDULER = "saredge", f"{address(1)}:9000", f"tcp://{address(1)}:8786"
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "dummy-access-key",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
    "AWS_ENDPOINT_URL": f"http://{SERVER}",
    "AWS_EC2_METADATA_DISABLED": "true",
    "MINIO_ROOT_USER": "dummy-access-key",
    "MINIO_ROOT_PASSWORD": "dummy-secret-key",
    "MINIO_BROWSER": "off",
    "MINIO_UPDATE": "off",
    "MINIO_CALLHOME_ENABLE": "off",
    "MINIO_CI_CD": "on",
}
COPY = """
import sys
from saredge.storage.location import Location
source, target = map(Location.parse, sys.argv[1:])
for entry in source.walk():
    (source / entry.name).copy_to(target / entry.name)
"""
HEALTH = f"import urllib.request as r; r.urlopen('http://{SERVER}/minio/health/cluster', timeout=5)"
SAREDGE = sys.executable, "-m", "saredge"


def start_server(host):
    """Start MinIO, and give the folder in which its bucket's objects appear."""
    installed = Path(__file__).parents[1] / ".venv" / "minio" / "bin"
    if not (program := shutil.which("minio") or shutil.which("minio", path=installed)):
        sys.exit("no S3 server: run .ci/s3, or put minio on PATH")
    (objects := host.folder / "data" / BUCKET).mkdir(parents=True)
    host.start("minio", program, "server", "--quiet", "--address", SERVER, "data")
    eventually(lambda: not host.start("health", sys.executable, "-c", HEALTH).wait(30))
    return objects


def start_dask(host, role, *options):
    private = f"--host={host.address}", "--no-dashboard", "--dashboard-address=127.0.0.1:0"
    return host.start(
        role, sys.executable, "-m", f"distributed.cli.dask_{role}", *private, *options
    )


def start_worker(host):
    return start_dask(host, "worker", SCHEDULER, "--nthreads=1", "--no-nanny")


def recorded(output):
    """How many tiles have had their first pass."""
    return sum(1 for kind in ("tiles", "parts") for _ in output.glob(f".saredge/{kind}/*"))


def arrays(group):
    return {p.relative_to(group): p.read_bytes() for p in group.glob("*/**/*") if p.is_file()}


def job(name, head, victim, objects, source, tiles):
    """Run one job, print its row, and tell whether its files are those of a local run."""
    command, *flags = *JOBS[name], f"--tile={TILE}"
    output, local = f"s3://{BUCKET}/{name}.zarr", source.with_name(f"{name}.zarr")
    subprocess.run([*SAREDGE, command, source, local, *flags], check=True, capture_output=True)
    worker, flags = start_worker(victim), [*flags, f"--scheduler={SCHEDULER}", "--workers=3"]
    driver = head.start(name, *SAREDGE, command, f"s3://{BUCKET}/in.zarr", output, *flags)
    stored = objects / f"{name}.zarr"
    eventually(lambda: driver.poll() is not None or recorded(stored) >= tiles / 4, 600)
    victim.set_link("down")
    cut, done = time.monotonic(), recorded(stored)
    head.finish(name, driver)
    seconds = time.monotonic() - cut
    if not 0 < done < tiles:
        sys.exit("the link did not go down during the first pass: use a larger --side")
    victim.set_link("up")
    with suppress(subprocess.TimeoutExpired):
        worker.wait(LINGER)
    worker.kill()
    head.run("copy", sys.executable, "-c", COPY, output, f"{name}.zarr")
    found, expected = arrays(head.folder / f"{name}.zarr"), arrays(local)
    equal = sum(found.get(key) == content for key, content in expected.items())
    files = f"{equal} of {len(expected | found)}"
    print(f"| {' '.join(JOBS[name])} | {done} of {tiles} | {seconds:.0f} | {files} |", flush=True)
    return found == expected


def run(folder, names, side):
    source = write_mosaic(folder / "in.zarr", (side, side), simulated())
    with Network(folder, ENVIRONMENT) as network:
        head, other, victim = (network.add_host() for _ in range(3))
        start_dask(head, "scheduler", "--port=8786")
        start_worker(head)
        start_worker(other)
        objects = start_server(head)
        head.run("copy", sys.executable, "-c", COPY, source, f"s3://{BUCKET}/in.zarr")
        print("| job | tiles stored at the cut | seconds from then on | identical files |")
        print("|---|---|---|---|", flush=True)
        tiles = (-(-side // TILE)) ** 2
        return [job(name, head, victim, objects, source, tiles) for name in names]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--side", type=int, default=6144)
    parser.add_argument("--keep", type=Path, help="an empty folder, in which the logs stay")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))
    with TemporaryDirectory() as folder:
        same = run((options.keep or Path(folder)).resolve(), options.jobs or JOBS, options.side)
    sys.exit(None if all(same) else "a result differs from that of a local run")


if __name__ == "__main__":
    main()
