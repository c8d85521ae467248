import sqlite3
from contextlib import closing

import numpy as np
import pytest
import rasterio
import xarray as xr
from PIL import Image

from saredge.cli import main
from saredge.products import demo
from saredge.products.picture import drawing
from saredge.products.picture.colours import LINES
from tests.products.lines.maps import UTM, write_tif
from tests.scenes import step

NAMES = ["demo-edges.zarr", "demo-fields.gpkg", "demo-sar.tif", "demo-water.gpkg", "demo.png"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_demo_runs_twice_and_leaves_other_files_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "demo"
    assert main(["demo"]) == 0
    first = (folder / "demo.png").read_bytes()
    (folder / "notes.txt").write_text("mine")
    assert main(["demo", str(folder)]) == 0
    assert capsys.readouterr().out.count("tiles: 6 of") == 6
    assert sorted(path.name for path in folder.iterdir()) == [*NAMES, "notes.txt"]
    assert (folder / "demo.png").read_bytes() == first
    with closing(sqlite3.connect(folder / "demo-fields.gpkg")) as package, package:
        package.execute("DELETE FROM regions WHERE fid = 1")
    edited = contents(folder)
    assert main(["demo"]) == 2 and contents(folder) == edited

    edges = xr.open_zarr(folder / "demo-edges.zarr").edges.values
    with rasterio.open(folder / "demo-sar.tif") as raster:
        assert raster.crs.is_projected and raster.shape == demo.SHAPE
        np.testing.assert_array_equal(np.isnan(edges), np.isnan(raster.read(1)))
    assert 0.05 < np.isnan(edges).mean() < 0.2 and 0.02 < np.nanmean(edges) < 0.06
    with Image.open(folder / "demo.png") as picture:
        panels = np.array_split(
            np.asarray(picture.convert("RGB"), int)[:, drawing.LEFT :], 3, axis=1
        )
    inside = slice(drawing.TOP, -drawing.BOTTOM), slice(demo.SHAPE[1])
    drawn = [
        (abs(p[inside] - c) < 60).all(axis=2) for p, c in zip(panels, LINES.values(), strict=True)
    ]
    np.testing.assert_array_equal(drawn[0], edges == 1)
    assert 0.01 < drawn[1][~np.isnan(edges)].mean() < 0.1 and 0.002 < drawn[2].mean() < 0.02


@pytest.mark.parametrize("name", [*NAMES, "."])
def test_a_users_file_in_the_way_is_refused_before_anything_is_written(tmp_path, capsys, name):
    mine = tmp_path / "here" / name
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    assert main(["demo", str(tmp_path / "here")]) == 2
    assert capsys.readouterr().err.count("\n") == 1
    assert contents(tmp_path) == {mine: b"mine"}


def test_a_users_own_result_under_the_demos_name_is_refused(tmp_path, capsys):
    source = write_tif(tmp_path / "mine.tif", step((32, 32)), **UTM)
    assert main(["detect", str(source), str(tmp_path / "demo-edges.zarr")]) == 0
    before = contents(tmp_path)
    assert main(["demo", str(tmp_path)]) == 2
    assert "another image" in capsys.readouterr().err
    assert contents(tmp_path) == before
