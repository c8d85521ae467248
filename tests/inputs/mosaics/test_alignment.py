"""Scenes on different lattices are refused, with commands that align them."""

import shlex
import shutil
import subprocess

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.warp import reproject

from harness.mosaics import ORIGIN, write_scene
from harness.three_scenes import as_xarray
from saredge.core.geometry import Box
from saredge.errors import InputError
from tests.inputs.files import decoded, open_image
from tests.scenes import flat

BOX = Box(0, 0, 100, 120)
OWN = ORIGIN @ Affine.translation(0.3, 0.3)
CORNERS = [(row, column) for row in (0, 100) for column in (0, 120)]
OTHERS = {
    "shifted": {"transform": ORIGIN @ Affine.translation(90, 0)},
    "finer": {"transform": ORIGIN @ Affine.translation(90, 0) @ Affine.scale(0.8)},
    "rotated": {"transform": ORIGIN @ Affine.translation(90, 0) @ Affine.rotation(10)},
    "south-up": {"transform": OWN @ Affine.translation(90, 100) @ Affine.scale(1, -1)},
    "degrees": {"crs": "EPSG:4326", "transform": Affine(1e-4, 0, 3.011, 0, -1e-4, 43.353)},
    "control points": {
        "transform": None,
        "gcps": [GroundControlPoint(r, c, *ORIGIN @ (c + 90, r)) for r, c in CORNERS],
    },
}


def warp(command):
    """Run a gdalwarp command, or without that program the same warp. Gives its input and output."""
    words = shlex.split(command)
    _, _, crs, _, across, down, _, *extent, _, method, source, target = words
    assert [word for word in words if word[0] == "-"] == ["-t_srs", "-tr", "-te", "-r"]
    if shutil.which("gdalwarp"):
        subprocess.run(command, shell=True, check=True)
        return source, target
    assert method == "near"
    (west, south, east, north), across, down = map(float, extent), float(across), float(down)
    size = {"width": round((east - west) / across), "height": round((north - south) / down)}
    place = {"crs": crs, "transform": Affine(across, 0, west, 0, -down, north)}
    with (
        rasterio.open(source) as scene,
        rasterio.open(target, "w", count=1, dtype="float32", **place, **size) as warped,
    ):
        reproject(rasterio.band(scene, 1), rasterio.band(warped, 1))
    return source, target


def advice(inputs):
    with pytest.raises(InputError, match="are on different grids") as refusal:
        open_image(inputs)
    return str(refusal.value).split("\n  ")[1:]


@pytest.mark.parametrize("other", OTHERS)
def test_the_command_aligns_a_scene_and_keeps_all_of_it(tmp_path, monkeypatch, other):
    monkeypatch.chdir(tmp_path)
    first = write_scene(tmp_path / "a.tif", flat(BOX.shape), BOX, transform=OWN)
    second = write_scene(tmp_path / "it's $b; c.tif", flat(BOX.shape), BOX, **OTHERS[other])
    (command,) = advice([first, second])
    source, aligned = warp(command)
    assert source == str(second)
    area = {"finer": 0.64, "degrees": 0.9}.get(other, 1) * BOX.size
    assert np.isfinite(decoded(aligned)).sum() == pytest.approx(area, rel=0.02)
    assert "mosaic: band 1 joins 2 scenes" in open_image([first, aligned]).notes[0]


def test_scenes_of_which_none_is_north_up_are_all_warped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [
        write_scene(tmp_path / f"{other}.tif", flat(BOX.shape), BOX, **OTHERS[other])
        for other in ("control points", "rotated")
    ]
    aligned = [warp(command)[1] for command in advice(files)]
    assert len(aligned) == 2
    assert np.isfinite(decoded(aligned)).sum() > BOX.size


def test_an_xarray_object_gets_a_call_instead():
    first = as_xarray(flat(BOX.shape), BOX)
    scene = first.assign_coords(x=first.x + 903)
    (call,) = advice([first, scene])
    aligned = eval(call, {"scene": scene, "Affine": Affine})
    assert np.isfinite(decoded([first, aligned])).sum() == 100 * 210


def test_arrays_without_a_place_get_no_command():
    assert advice([flat((50, 60)), flat((50, 70))]) == []
