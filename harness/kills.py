"""Runs of `saredge detect` that can be killed at a chosen moment, and the files they leave."""

import subprocess
import sys
import time

import numpy as np

from saredge.simulation import fields, speckle

MOMENTS = {
    "start": "{name}.saredge/owner",
    "tiles": "{name}/.saredge/tiles/*",
    "chains": "{name}/.saredge/links/*",
}
"""The files whose count shows how far a run has got."""

FLAGS = ["--tile=256", "--run-in=0"]
"""Without a run-in nearly every tile is repaired, so that kills fall in every phase."""


def write_scene(path, side, rng):
    import zarr

    image = fields((side, side), 4, rng=rng).clean * speckle((side, side), 4, rng=rng)
    image[: side // 3, : side // 3] = np.nan
    zarr.create_array(path, data=image.astype("f4"), chunks=(256, 256), fill_value=np.nan)


def start(source, output, *flags):
    command = [sys.executable, "-m", "saredge", "detect", source, output, *FLAGS, *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(driver):
    text = driver.communicate()[0]
    if driver.returncode:
        raise RuntimeError(text)
    return text


def await_moment(driver, output, moment, count):
    """Return when the run has written so many files of a kind. False if it ended first."""
    pattern = MOMENTS[moment].format(name=output.name)
    while driver.poll() is None:
        try:
            if len(list(output.parent.glob(pattern))) >= count:
                return True
        except FileNotFoundError:
            continue
        time.sleep(0.002)
    return False


def contents(output):
    """Every file of an output, metadata included."""
    files = (path for path in output.rglob("*") if path.is_file())
    return {path.relative_to(output): path.read_bytes() for path in files}
