"""`evaluate` as users call it: any tiling, other tools' maps, files, and bad input."""

import json

import dask.array as da
import numpy as np
import pytest
import rasterio
import xarray as xr
from skimage.feature import canny

import saredge
from saredge.cli import main
from saredge.simulation import fields
from tests.inputs.files import UTM, detect, write_tiff


@pytest.fixture(scope="module")
def scene():
    image, truth, *_ = fields((301, 347), rng=4, size=30)
    image[np.add(*np.indices(image.shape)) < 90] = np.nan
    return image, truth


@pytest.fixture(scope="module")
def result(scene):
    return saredge.detect(scene[0]).load()


@pytest.fixture
def files(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tiff("scene.tif", scene[0])
    write_tiff("truth.tif", scene[1].view(np.uint8))
    assert detect("scene.tif", "edges.zarr") == 0
    return tmp_path


def run(capsys, *words):
    capsys.readouterr()
    return main(["evaluate", *words]), *capsys.readouterr()


def measures(capsys, *words):
    code, out, _ = run(capsys, *words, "--json")
    assert code == 0
    return json.loads(out)


@pytest.mark.parametrize("kind", ["result", "thick mask", "no image", "two bands"])
@pytest.mark.parametrize("window", [5, 31])
def test_any_tiling_gives_the_same_bits(scene, result, kind, window):
    image, truth = scene
    thick = truth | np.roll(truth, 1, 0) | np.roll(truth, (2, 2), (0, 1))
    inputs = {
        "result": (result, image, truth),
        "thick mask": (thick, image),
        "no image": (truth,),
        "two bands": (result, [image, image[::-1]]),
    }[kind]
    whole = saredge.evaluate(*inputs, quality=True, window=window)
    for tile, workers in (67, 2), (200, 1):
        tiled = saredge.evaluate(*inputs, quality=True, window=window, tile=tile, workers=workers)
        assert tiled == whole
        xr.testing.assert_identical(tiled.quality, whole.quality)


def test_the_command_finds_the_recorded_image(files, scene, result, capsys):
    expected = saredge.evaluate(result, *scene).as_dict()
    assert measures(capsys, "edges.zarr", "--truth", "truth.tif") == expected
    assert {"score", "paper_score", "continuity", "thinness", "location", "f"} <= set(expected)
    assert f"{expected['score']:.4f}" in run(capsys, "edges.zarr")[1]


def test_a_changed_image_is_not_used(files, scene, capsys):
    write_tiff("scene.tif", scene[0][::-1].copy(), compress="deflate")
    assert "the input has changed" in run(capsys, "edges.zarr")[1]
    assert measures(capsys, "edges.zarr")["score"] is None
    assert measures(capsys, "edges.zarr", "--image", "scene.tif")["score"] < 0.5


def test_a_cluster_gives_the_same(files, cluster, capsys):
    words = str(files / "edges.zarr"), "--truth", str(files / "truth.tif")
    there = measures(capsys, *words, "--scheduler", cluster, "--tile", "200")
    assert there == measures(capsys, *words)


@pytest.mark.parametrize(
    ("value", "profile"),
    [(np.uint8(1), {}), (np.uint8(255), {}), (np.uint8(255), {"nodata": 0}), (np.float32(0.4), {})],
)
def test_another_tools_mask(files, scene, capsys, value, profile):
    mask = canny(np.log(np.nan_to_num(scene[0], nan=1)), 2.5, 0.35, 0.5)
    write_tiff("mask.tif", mask * value, **profile)
    found = measures(capsys, "mask.tif", "--image", "scene.tif")
    assert found == saredge.evaluate(mask, scene[0]).as_dict()
    assert found["score"] > 0.6
    assert found["valid_pixels"] == np.isfinite(scene[0]).sum()


def test_directions_from_the_image_agree_with_those_of_facets(scene):
    result = saredge.detect(scene[0], evidence="facet")
    own, plain = (saredge.evaluate(e, scene[0]) for e in (result, result.edges.values == 1))
    assert plain.score == own.score
    assert plain.continuity == pytest.approx(own.continuity, abs=0.03)


def test_the_quality_map_as_a_file(files, scene, result, capsys):
    held = saredge.evaluate(result, scene[0], quality=True).quality
    for _ in range(2):
        assert run(capsys, "edges.zarr", "--quality", "quality.tif", "--tile", "100")[0] == 0
    with rasterio.open("quality.tif") as raster:
        assert (raster.crs, raster.transform) == (UTM["crs"], UTM["transform"])
        assert raster.descriptions == ("quality", "location", "continuity", "thinness")
        stored = raster.read(masked=True).astype(float).filled(np.nan) * raster.scales[0]
    np.testing.assert_allclose(stored, held.to_dataarray(), atol=1e-6)
    assert (np.isfinite(stored) == (result.edges.values == 1)).all()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--quality truth.tif", "did not write it"),
        ("--quality scene.tif", "the input"),
        ("--quality edges.zarr/quality.tif", "overlaps the input"),
        ("--quality quality.png", "must end in .tif"),
        ("--window 4", "must be odd"),
        ("--image small.tif", "different grids"),
        ("--truth small.tif", "different grids"),
        ("--truth absent.tif", "does not exist"),
    ],
)
def test_bad_input_gets_one_line_and_costs_nothing(files, scene, capsys, words, cause):
    write_tiff("small.tif", scene[0][100:, 100:])
    before = {path: path.stat().st_mtime_ns for path in files.rglob("*")}
    code, out, error = run(capsys, "edges.zarr", *words.split())
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert cause in error
    assert {path: path.stat().st_mtime_ns for path in files.rglob("*")} == before


def test_a_mask_needs_an_image(files, capsys):
    code, _, error = run(capsys, "truth.tif", "--mask", "truth.tif")
    assert (code, "give --image" in error) == (2, True)


def test_the_command_counts_its_tiles(files, capsys, monkeypatch):
    monkeypatch.setattr("saredge.progress.LOG_INTERVAL", 0)
    _, out, error = run(capsys, "edges.zarr", "--tile", "200", "--json")
    assert "4 of 4 tiles" in error
    assert json.loads(out)["score"] > 0.6


def test_an_image_given_as_edges_is_pointed_out(scene):
    result = saredge.evaluate(scene[0][:100, :100])
    assert not result.usable
    assert "is this an edge map?" in str(result)


@pytest.mark.parametrize("shape", [(1, 1), (1, 100), (2, 5), (40, 40)])
@pytest.mark.parametrize("value", [1.0, np.nan])
def test_degenerate_images(shape, value):
    image, edges = np.full(shape, value), np.eye(*shape, dtype=bool)
    result = saredge.evaluate(edges, image, np.zeros(shape, bool), units="intensity")
    assert result.score == result.f == 0
    json.dumps(result.as_dict(), allow_nan=False)


def test_the_accessor_forwards(scene, result):
    image = xr.DataArray(scene[0], dims=("y", "x"))
    found = image.saredge.detect(sensitivity=2)
    np.testing.assert_array_equal(found.edges, saredge.detect(scene[0], sensitivity=2).edges)
    assert result.saredge.evaluate(image, window=7) == saredge.evaluate(result, image, window=7)
    assert result.edges.saredge.evaluate(image).score == saredge.evaluate(result, image).score


def test_a_lazy_detection_is_run_once(scene, result):
    reads = []

    def counted(block):
        reads.append(block.size)
        return block

    pixels = da.from_array(scene[0], 128).map_blocks(counted, dtype=np.float32)
    lazy = xr.DataArray(pixels, dims=("y", "x")).saredge.detect(tile=128)
    reads.clear()
    assert lazy.saredge.evaluate(tile=100) == saredge.evaluate(result)
    assert sum(reads) < 2 * pixels.size
