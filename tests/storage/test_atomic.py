"""Lines and pictures cost the user no file, and never appear in part."""

import os

import numpy as np
import pyogrio.raw
import pytest
import shapely
from PIL import Image

import saredge
from saredge.cli import main
from saredge.storage.location import Location
from tests.products.lines.maps import UTM, stroke, write_tif

PRODUCTS = [("lines", "out.gpkg"), ("lines", "out.geojson"), ("plot", "out.png")]


@pytest.fixture
def mask(tmp_path):
    return str(write_tif(tmp_path / "mask.tif", stroke(), **UTM))


@pytest.mark.parametrize(("command", "name"), PRODUCTS)
def test_a_foreign_file_or_folder_is_refused(tmp_path, mask, capsys, command, name):
    (tmp_path / name).write_text("mine")
    (tmp_path / f"folder-{name}").mkdir()
    for target in (name, f"folder-{name}", f"{name}/{name}", "mask.tif"):
        assert main([command, mask, str(tmp_path / target)]) == 2
        assert capsys.readouterr().err.count("\n") == 1
    assert (tmp_path / name).read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_path_that_pyogrio_would_cut_short_is_refused(tmp_path, mask):
    with pytest.raises(saredge.InputError, match="has a '!' in its path"):
        saredge.lines(mask, tmp_path / "!new" / "out.gpkg")


def test_a_name_that_is_not_utf_8_is_refused(tmp_path, mask):
    with pytest.raises(saredge.InputError, match="not UTF-8"):
        saredge.lines(mask, tmp_path / os.fsdecode(b"caf\xe9.gpkg"))


def test_only_the_old_drafts_of_killed_runs_are_removed(tmp_path, mask):
    old, busy, own = (tmp_path / f".{n}.partial" for n in ("saredge-a", "saredge-b", "mine"))
    for folder in (old, busy, own):
        folder.mkdir()
    for folder in (old, own):
        os.utime(folder, (0, 0))
    saredge.lines(mask, tmp_path / "out.gpkg")
    assert [old.exists(), busy.exists(), own.exists()] == [False, True, True]


def test_a_package_that_the_user_added_to_is_refused(tmp_path, mask):
    target = tmp_path / "out.gpkg"
    saredge.lines(mask, target)
    point = shapely.to_wkb([shapely.Point(0, 0)])
    pyogrio.raw.write(target, point, [], [], layer="mine", geometry_type="Point", crs=UTM["crs"])
    with pytest.raises(saredge.InputError, match="not saredge's own"):
        saredge.lines(mask, target)


@pytest.mark.parametrize(("command", "name"), PRODUCTS)
def test_nothing_is_written_inside_the_edges_store(tmp_path, mask, command, name):
    store = tmp_path / "edges.zarr"
    assert main(["detect", mask, str(store), "--units", "linear"]) == 0
    assert main([command, str(store), str(store / name)]) == 2
    assert not (store / name).exists()


def test_our_own_picture_is_refused_where_it_is_the_input(tmp_path, mask):
    picture = tmp_path / "out.png"
    saredge.plot(mask, picture)
    with Image.open(picture) as opened:
        blank = np.zeros(opened.size[::-1], bool)
    with pytest.raises(saredge.InputError, match="the input"):
        saredge.plot(blank, picture, image=picture, units="linear")


@pytest.mark.parametrize("name", ["out.gpkg", "out.geojson"])
def test_a_failure_part_way_keeps_the_former_file(tmp_path, name):
    saredge.lines(stroke(), tmp_path / name)
    former = (tmp_path / name).read_bytes()
    late_fault = stroke((200, 60))
    late_fault[150:] = True
    with pytest.raises(saredge.InputError):
        saredge.lines(late_fault, tmp_path / name, tile=16, workers=1)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [former]


@pytest.mark.parametrize(("command", "name"), PRODUCTS)
def test_object_storage_takes_each_product_twice(bucket, mask, command, name):
    target = Location.parse(str(bucket)) / name
    assert main([command, mask, str(target)]) == main([command, mask, str(target)]) == 0
    assert len(target.read_bytes()) > 200
    target.write_bytes(b"mine")
    assert main([command, mask, str(target)]) == 2
