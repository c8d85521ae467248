"""Inputs at and past the stated limits, each in a process with capped memory and CPU time."""

import signal
import subprocess
import sys
import threading

import numpy as np
import pyogrio.raw
import pytest
import shapely
import zarr

from saredge import InputError
from saredge.cli import COMMANDS, main
from saredge.cli.signals import interruptible
from saredge.core import limits
from saredge.core.geometry import Box
from saredge.detectors.gradient.noise import measure_independence
from tests.inputs.files import UTM, edges, open_image, step_rows, write_tiff
from tests.inputs.test_masks import write_polygons
from tests.scenes import flat, step

CAPPED = """
import resource, sys
from saredge.cli import main
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv.pop(1)),) * 2)
sys.exit(main())
"""


def capped(seconds, *words):
    command = [sys.executable, "-c", CAPPED, str(seconds), *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def assert_refused(cause, command, source, output, *flags):
    run = capped(20, command, source, output, *flags)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1), run.stderr
    assert cause in run.stderr
    assert not output.exists()


def empty_store(folder, shape):
    names = ("time", "y", "x")[-len(shape) :]
    chunks = (1, 2048, 2048)[-len(shape) :]
    path = folder / "in.zarr"
    zarr.create_array(path, shape=shape, chunks=chunks, dtype="f4", dimension_names=names)
    return path


@pytest.mark.parametrize(("command", "output"), [("detect", "out.zarr"), ("plot", "out.png")])
def test_too_many_pixels_are_refused(tmp_path, command, output):
    source = empty_store(tmp_path, (10**7, 10**7))
    assert_refused("10,000,000 x 10,000,000 pixels", command, source, tmp_path / output)


def test_too_many_bands_are_refused(tmp_path):
    source = empty_store(tmp_path, (10**9, 64, 64))
    assert_refused("1,000,000,000 bands", "detect", source, tmp_path / "out.zarr")


def test_too_many_tiles_are_refused(tmp_path):
    source = empty_store(tmp_path, (60_000, 60_000))
    zarr.open_array(source)[29_500:30_500, 29_500:30_500] = step((1000, 1000))
    assert_refused("number 14,062,500", "detect", source, tmp_path / "out.zarr", "--tile", 16)


def test_too_many_vertices_are_refused(tmp_path):
    angles = np.linspace(0, 6, 10**5)
    ring = shapely.to_wkb(shapely.Polygon(np.c_[np.cos(angles), np.sin(angles)]))
    mask, rings = tmp_path / "mask.fgb", np.array([ring] * (limits.MOST_VERTICES // 10**5), object)
    pyogrio.raw.write(mask, rings, [], [], geometry_type="Polygon", crs=UTM["crs"])
    source = write_tiff(tmp_path / "in.tif", flat())
    assert_refused("10,000,100 vertices", "detect", source, tmp_path / "out.zarr", "--mask", mask)
    mask.unlink()


def test_arrays_in_memory_have_the_same_limits():
    for shape, cause in (((10**7, 10**7), "pixels, and the limit"), ((10_001, 64, 64), "bands")):
        with pytest.raises(InputError, match=cause):
            open_image(np.broadcast_to(np.float32(1), shape))


@pytest.mark.parametrize("crs", [UTM["crs"], "EPSG:4326"])
def test_a_jagged_mask_of_a_million_vertices_is_applied(tmp_path, crs):
    angles = np.linspace(0, 2 * np.pi, 10**6, endpoint=False)
    radii = np.random.default_rng(0).uniform(150, 250, angles.size)
    star = shapely.Polygon(256 + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)])
    mask = write_polygons(tmp_path / "mask.gpkg", [star], crs)
    source, output = write_tiff(tmp_path / "in.tif", step((512, 512))), tmp_path / "out.zarr"
    edges(step())  # so that the kernels are compiled
    run = capped(60, "detect", source, output, "--mask", mask, "--layers", "edges")
    assert run.returncode == 0, run.stderr
    found = zarr.open_group(output)["edges"][:]
    distance = np.hypot(*(np.mgrid[:512, :512] - 255.5))
    assert (found[distance < 149] != 255).all() and (found[distance > 251] == 255).all()
    assert 0.4 < (found[abs(distance - 200) < 5] == 255).mean() < 0.6
    assert step_rows(found)[120:392].mean() > 0.95


def test_five_thousand_dates_are_fused(tmp_path):
    dates = np.random.default_rng(0).gamma(4, 0.25, (5000, 64, 64)).astype("f4")
    dates[:, :, 32:] *= 2
    source, output = tmp_path / "in.zarr", tmp_path / "out.zarr"
    zarr.create_array(source, data=dates, chunks=(500, 64, 64), compressors=None)
    edges(dates[:3])  # so that the kernels are compiled
    run = capped(90, "detect", source, output, "--layers", "edges", "--workers", 1)
    assert run.returncode == 0, run.stderr
    assert "fused 5000 bands" in run.stdout
    assert step_rows(zarr.open_group(output)["edges"][:]).mean() > 0.9


def test_copies_among_very_many_dates_count_once():
    dates = np.random.default_rng(0).gamma(4, 0.25, (100, 256, 256)).astype("f4")
    assert measure_independence(list(dates) * 4) == pytest.approx(0.25, rel=0.1)


def test_sigterm_stops_a_thread_between_bands():
    bands, outcome = open_image(flat()).scene.tile(Box(0, 0, 9, 9), 0).bands, []

    def read():
        try:
            outcome.append(bands[0].shape)
        except KeyboardInterrupt:
            outcome.append("stopped")

    with interruptible():
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        (thread := threading.Thread(target=read)).start()
        thread.join()
    read()
    assert outcome == ["stopped", (9, 9)]


def test_running_out_of_memory_is_named(monkeypatch, capsys):
    monkeypatch.setitem(COMMANDS, "plot", COMMANDS["plot"]._replace(run=lambda *_: bytes(1 << 62)))
    assert main(["plot", "edges.zarr", "out.png"]) == 1
    assert "out of memory" in capsys.readouterr().err
