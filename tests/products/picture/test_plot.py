import tracemalloc

import dask.array as da
import numpy as np
import pytest
from PIL import Image

import saredge
from saredge.cli import main
from saredge.core.geometry import Box
from saredge.engine.pools.choice import open_pool
from saredge.engine.sources import Sources
from saredge.inputs.image import open_image
from saredge.products.picture import drawing, overview
from saredge.products.picture.colours import LINES, NODATA
from tests.products.lines.maps import UTM, stroke, write_tif
from tests.scenes import flat, step


def drawn(path, shape):
    """The image's part of a picture, one value for each of its pixels."""
    with Image.open(path) as picture:
        colours = np.asarray(picture.convert("RGB"))
    zoom = drawing.SMALLEST // max(shape)
    part = colours[-drawing.BOTTOM - shape[0] * zoom : -drawing.BOTTOM, drawing.LEFT :]
    return part[zoom // 2 :: zoom, zoom // 2 : shape[1] * zoom : zoom]


def test_edges_backscatter_and_nodata_fall_on_their_own_pixels(tmp_path):
    image = step((40, 60), db=10)
    image[30:, :8] = np.nan
    saredge.plot(stroke(), tmp_path / "a.png", image)
    colours = drawn(tmp_path / "a.png", (40, 60))
    np.testing.assert_array_equal((colours == LINES["edges"]).all(axis=2), stroke())
    np.testing.assert_array_equal((colours == NODATA).all(axis=2), np.isnan(image))
    assert colours[15:30, 30:].mean() > colours[15:30, :30].mean() + 80


def test_a_window_is_cut_to_the_image(tmp_path):
    saredge.plot(stroke(), tmp_path / "a.png", window=(8, 30, 20, 500))
    edges = (drawn(tmp_path / "a.png", (20, 30)) == LINES["edges"]).all(axis=2)
    np.testing.assert_array_equal(edges, stroke()[8:28, 30:])


@pytest.mark.parametrize("tile", [5, 16, 2048])
def test_blocks_hold_the_mean_power_and_the_count_of_edges(monkeypatch, tile):
    monkeypatch.setattr(overview, "TILE", tile)
    image, edges = flat((70, 90)), flat((70, 90), seed=1) > 1.5
    image[20:23, 30:50] = np.nan
    scene, window = open_image(image).scene, Box(3, 11, 66, 88)
    with open_pool(saredge.Settings()) as pool:
        view = overview.reduce(Sources.of(scene, {"edges": edges.view(np.uint8)}), window, 11, pool)
    power, found = (x[window.slices].reshape(9, 7, 11, 7) for x in (image, edges))
    np.testing.assert_allclose(view.power, np.nanmean(power, axis=(1, 3)), rtol=1e-5)
    np.testing.assert_array_equal(view.marks, found.sum(axis=(1, 3)))


def test_memory_is_less_than_the_mosaic(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "TILE", 512)
    saredge.plot(stroke(), tmp_path / "a.png", size=64)
    edges = da.broadcast_to(np.arange(4096) % 64 == 0, (4096, 4096), chunks=(512, 4096))
    tracemalloc.start()
    saredge.plot(edges, tmp_path / "a.png", size=128, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < edges.nbytes


def test_the_recorded_input_is_used_as_it_was_read_while_it_is_there(tmp_path, capsys):
    source = write_tif(tmp_path / "côte 1.tif", step((64, 64)), **UTM)
    mask = write_tif(tmp_path / "mask.tif", np.tril(np.ones((64, 64), bool), 30), **UTM)
    edges, first, second = (str(tmp_path / name) for name in ("$e$.zarr", "1.png", "2.png"))
    reading = ["--units", "amplitude", "--mask", str(mask)]
    assert main(["detect", str(source), edges, *reading]) == 0
    assert main(["plot", edges, first]) == 0
    assert main(["plot", edges, second, "--image", str(source), *reading]) == 0
    np.testing.assert_array_equal(drawn(first, (64, 64)), drawn(second, (64, 64)))
    source.unlink()
    assert main(["plot", edges, first]) == 0
    assert "no image" in capsys.readouterr().out


def test_an_image_in_place_of_the_edges_is_refused(tmp_path):
    with pytest.raises(saredge.InputError, match="no edge map"):
        saredge.plot(write_tif(tmp_path / "a.tif", flat((40, 40)), **UTM), tmp_path / "a.png")
    assert not (tmp_path / "a.png").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["out.jpg"], "must end in .png"),
        (["out.png", "--window", "1,2,3"], "first row, first column"),
        (["out.png", "--window", "40,0,5,5"], "outside the 40x60 image"),
        (["out.png", "--image", "other.tif"], "shape 40x60 against 64x64"),
    ],
)
def test_bad_requests_are_refused(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    write_tif("mask.tif", stroke(), **UTM)
    write_tif("other.tif", flat((64, 64)), **UTM)
    assert main(["plot", "mask.tif", *words]) == 2
    assert cause in capsys.readouterr().err
    assert len(list(tmp_path.iterdir())) == 2
