"""Lines and pictures cost the user no file, and never appear in part."""

import os
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from PIL import Image
from PIL.PngImagePlugin import PngInfo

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


def test_a_package_with_a_layer_of_the_users_is_never_replaced(tmp_path, mask):
    target = tmp_path / "out.gpkg"
    saredge.lines(mask, target)
    point = shapely.to_wkb([shapely.Point(0, 0)])
    pyogrio.raw.write(target, point, [], [], layer="mine", geometry_type="Point", crs=UTM["crs"])
    with pytest.raises(saredge.InputError, match="did not write it"):
        saredge.lines(mask, target, overwrite=True)


@pytest.mark.parametrize(("command", "name"), PRODUCTS)
def test_a_virtual_path_makes_no_real_folder(mask, capsys, command, name):
    assert main([command, mask, f"/vsimem/{name}"]) == 2
    assert "virtual" in capsys.readouterr().err
    assert not Path("/vsimem").exists()


def test_a_picture_that_was_drawn_on_is_kept_unless_overwritten(tmp_path, mask):
    target = tmp_path / "out.png"
    saredge.plot(mask, target)
    saredge.plot(mask, target, size=300)
    with Image.open(target) as picture:
        picture.verify()
    with Image.open(target) as picture:
        text = PngInfo()
        text.add_text("Comment", picture.info["Comment"])
        picture.putpixel((5, 5), (255, 0, 0))
        picture.save(target, pnginfo=text)
    edited = target.read_bytes()
    assert main(["plot", mask, str(target)]) == 2
    assert target.read_bytes() == edited
    assert main(["plot", mask, str(target), "--overwrite"]) == 0
    assert target.read_bytes() != edited


def test_an_edited_quality_map_is_kept_unless_overwritten(tmp_path, mask):
    target = tmp_path / "quality.tif"
    for _ in range(2):
        saredge.evaluate(mask, quality=target)
    with rasterio.open(target, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as raster:
        raster.write(np.zeros(raster.shape, np.uint8), 1)
    with pytest.raises(saredge.InputError, match="has been edited"):
        saredge.evaluate(mask, quality=target)
    saredge.evaluate(mask, quality=target, overwrite=True)
    with rasterio.open(target) as raster:
        np.testing.assert_array_equal(raster.read_masks(1) > 0, stroke())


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
