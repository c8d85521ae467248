"""The example jobs, and config files as people save them."""

import json
import shutil

import numpy as np
import pyogrio
import pytest
import rasterio.shutil
import zarr

from saredge.products.evaluation.truth import match
from saredge.settings.files import read_config
from tests.batch.jobs import CONFIGS, SHAPE, layers, run, scene, states
from tests.inputs.files import detect, step_rows, write_tiff
from tests.scenes import step


def example(name, folder):
    return folder / shutil.copy(CONFIGS / f"{name}.toml", folder)


def test_the_sentinel1_mosaic(tmp_path):
    for seed, name in enumerate(("vv", "vh")):
        rasterio.shutil.copy(scene(tmp_path / f"{name}.tif", seed), tmp_path / f"{name}.vrt", "VRT")
    job = example("sentinel1-mosaic", tmp_path)
    assert run(job) == 0 and states(job) == {"mosaic": "done"}
    assert step_rows(layers(tmp_path / "out/mosaic.zarr")[0]).mean() > 0.9
    assert pyogrio.read_info(tmp_path / "out/mosaic.gpkg")["features"] >= 1
    assert (tmp_path / "out/mosaic.png").read_bytes().startswith(b"\x89PNG")


def test_the_nightly_batch(tmp_path):
    for seed, name in enumerate(("day 1_VV", "day 1_VH")):
        scene(tmp_path / "incoming" / f"{name}.tif", seed)
    job = example("nightly", tmp_path)
    assert run(job) == 0 and run(job) == 0
    assert json.loads((tmp_path / "out/report.json").read_text())["counts"]["skipped"] == 1
    assert json.loads((tmp_path / "out/day 1/score.json").read_text())["continuity"] > 0.7


def test_the_slurm_job_runs_on_threads_when_told_to(tmp_path):
    zarr.create_array(tmp_path / "mosaics/a.zarr", data=step(SHAPE))
    assert run(example("slurm", tmp_path), "--scheduler", "threads") == 0
    assert step_rows(layers(tmp_path / "out/a.zarr")[0]).mean() > 0.9


@pytest.mark.parametrize(
    ("paper", "method"), [("haralick-lee", "context"), ("alves-mascarenhas", "relaxation")]
)
def test_the_papers_settings_find_a_disc(tmp_path, paper, method):
    radius = np.hypot(*np.mgrid[-50:50, -50:50])
    image = 100 + 10 * (radius <= 30) + np.random.default_rng(0).normal(0, 2, radius.shape)
    (tmp_path / "images").mkdir()
    source, job = write_tiff(tmp_path / "images/disc.tif", image), example(paper, tmp_path)
    assert run(job) == 0
    found = layers(tmp_path / f"out/disc.{method}.zarr")
    assert match(found[0] == 1, (radius <= 30) & (radius > 29)).f > 0.8
    assert detect(source, tmp_path / "alone.zarr", "--config", job) == 0
    assert (layers(tmp_path / "alone.zarr") == found).all()


def test_a_config_from_notepad_in_a_folder_with_accents(tmp_path):
    folder = tmp_path / "données d'été"
    folder.mkdir()
    source = write_tiff(folder / "scène 1.tif", 10 * np.log10(step(SHAPE)) + 40)
    mask = write_tiff(folder / "zone côtière.tif", (np.indices(SHAPE)[0] < 60).astype("u1"))
    text = '# réglages\r\nunits = "DB"\r\nrun-in = 8\r\nmask = "zone côtière.tif"\r\nlooks = 9\r\n'
    (folder / "a.toml").write_bytes(text.encode("utf-8-sig"))
    assert detect(source, folder / "é 1.zarr", "--config", folder / "a.toml", "--looks=4") == 0
    assert detect(source, tmp_path / "b.zarr", "--units=dB", "--mask", mask, "--looks=4") == 0
    assert (layers(folder / "é 1.zarr") == layers(tmp_path / "b.zarr")).all()


def test_only_paths_start_from_the_files_folder(tmp_path):
    file = tmp_path / "a.toml"
    for given, read in ("dask.json", str(tmp_path / "dask.json")), ("node:8786", "node:8786"):
        file.write_text(f"scheduler = '{given}'")
        assert read_config(file) == {"scheduler": read}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('units = "db"'.encode("utf-16"), "save it as UTF-8"),
        (b"looks = 4\nunits = db", "line 2"),
        (b"run-in = 1\nrun_in = 2", "sets run_in twice"),
        (b'unit = "db"', "did you mean 'units'"),
    ],
)
def test_a_faulty_config_gets_one_line_with_the_cause(tmp_path, capsys, content, cause):
    (tmp_path / "a.toml").write_bytes(content)
    assert detect("in.tif", tmp_path / "out.zarr", "--config", tmp_path / "a.toml") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
