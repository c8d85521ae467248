"""What other programs read in an output, and the places that are refused as one."""

import os
from hashlib import sha256

import numpy as np
import pytest
import rasterio
import xarray as xr
import zarr

import saredge
from harness.kills import contents
from saredge.cli import main
from tests.engine.mosaics import run, store, stored, whole

TRANSFORM = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)


def write_tiff(path, image):
    profile = {"height": image.shape[0], "width": image.shape[1], "count": 1, "dtype": "float32"}
    with rasterio.open(path, "w", crs="EPSG:32633", transform=TRANSFORM, **profile) as file:
        file.write(image, 1)
    return path


@pytest.mark.parametrize(("name", "version"), [("o.zarr", 2), ("o.zarr", 3), ("o.tif", 2)])
def test_no_edge_stays_0_in_xarray_and_gdal(image, tmp_path, name, version):
    image = image[:200].copy()
    image[:100, :100] = np.nan
    run(
        write_tiff(tmp_path / "in.tif", image),
        path := tmp_path / name,
        zarr_format=version,
        tile=96,
    )
    codes = whole(image)["edges"]
    assert set(np.unique(codes)) == {0, 1, 255}
    if path.suffix == ".tif":
        edges = xr.open_dataarray(path, engine="rasterio")[0]
    else:
        edges = xr.open_zarr(path, chunks=None).edges
    np.testing.assert_array_equal(edges, np.where(codes == 255, np.nan, codes))
    if version == 2:
        with rasterio.open(path if path.suffix == ".tif" else f'ZARR:"{path}":/edges') as file:
            np.testing.assert_array_equal(file.read(1), codes)
            assert (file.nodata, file.crs.to_epsg(), file.transform) == (255, 32633, TRANSFORM)


@pytest.mark.parametrize("version", [2, 3])
def test_a_flipped_bit_in_a_chunk_never_changes_a_pixel(source, output, expected, version):
    run(source, output, zarr_format=version)
    chunk = output / ("edges/0.0" if version == 2 else "edges/c/0/0")
    content, edges, caught = chunk.read_bytes(), zarr.open_array(output / "edges"), 0
    for bit in np.random.default_rng(0).integers(80, 8 * len(content), 30):
        damaged = bytearray(content)
        damaged[bit // 8] ^= 1 << int(bit) % 8
        chunk.write_bytes(damaged)
        try:
            np.testing.assert_array_equal(edges[:], expected["edges"])
        except (RuntimeError, ValueError):  # which one depends on the release of Zarr
            caught += 1
    assert caught > 25


def test_the_record_says_how_the_result_was_made(source, output, expected):
    run(source, output, layers="direction")
    assert (output / ".zgroup").exists()
    record = xr.open_zarr(output, chunks=None).attrs["saredge"]
    assert (record["format"], record["complete"], record["inputs"]) == (1, True, [str(source)])
    assert record["settings"]["method"] == "context"
    assert record["calibration"]
    assert record["pixels"] == {"edges": np.sum(expected["edges"] == 1), "nodata": 0}
    assert list(stored(output)) == ["direction"]


def refusal(capsys, *words):
    assert main(["detect", *map(str, words)]) == 2
    out, error = capsys.readouterr()
    (line,) = error.splitlines()
    assert not out
    return line


@pytest.mark.parametrize(
    ("inputs", "name", "cause"),
    [
        (["in.zarr"], "in.zarr", "overlaps the input"),
        (["in.zarr"], "link.zarr", "overlaps the input"),
        (["in.zarr"], "in.zarr/out.zarr", "overlaps the input"),
        (["a.tif"], "a.tif", "overlaps the input"),
        (["a.tif"], "b.tif", "did not write it"),
        (["a.tif"], "in.zarr", "did not write it"),
        (["a.tif"], "folder.zarr", "did not write it"),
        (["a.tif"], "folder.tif", "did not write it"),
        (["a.tif"], "saved.tif", "did not write it"),
        (["a.tif"], "text.zarr", "did not write it"),
        (["a.tif"], "text.tif", "did not write it"),
        (["a.tif"], "busy.zarr", "in the way"),
        (["own.zarr/a.tif"], "own.zarr", "overlaps the input"),
        (["a.tif", "--mask", "own.zarr/a.tif"], "own.zarr", "overlaps the input"),
    ],
)
def test_nothing_foreign_is_replaced(image, tmp_path, monkeypatch, capsys, inputs, name, cause):
    monkeypatch.chdir(tmp_path)
    small = image[:32, :32]
    run(store(tmp_path / "in.zarr", small), "own.zarr", layers="edges")
    for tiff in ("a.tif", "b.tif", "own.zarr/a.tif"):
        write_tiff(tiff, small)
    for text in ("folder.zarr/a", "folder.tif/a", "text.zarr", "text.tif", "busy.zarr.saredge/a"):
        (tmp_path / text).parent.mkdir(exist_ok=True)
        (tmp_path / text).write_text("mine")
    with rasterio.open(write_tiff("saved.tif", small), "r+") as saved:
        saved.update_tags(**saredge.detect(small).attrs)
    (tmp_path / "link.zarr").symlink_to("in.zarr")
    before = contents(tmp_path)
    assert cause in refusal(capsys, inputs[0], name, *inputs[1:], "--overwrite")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.tif", "out.zarr"], "missing.tif does not exist"),
        (["text.tif", "out.zarr"], "cannot open"),
        (["in.zarr"], "OUTPUT"),
        (["in.zarr", "out.png"], "must end in .zarr or .tif"),
        (["in.zarr", "text.tif/out.zarr"], "cannot write in"),
        (["in.zarr", "/vsimem/out.tif"], "virtual"),
        (["in.zarr", "gs://bucket/out.zarr"], "neither a path nor s3://"),
        (["in.zarr", "out.zarr", "--tile=0"], "tile = '0'"),
        (["in.zarr", "out.zarr", "--workers=many"], "workers = 'many'"),
        (["in.zarr", "out.zarr", "--layers=edge"], "layers = 'edge'"),
        (["in.zarr", "out.zarr", "--band=2"], "no band '2'"),
        (["in.zarr", "out.zarr", "--colour=red"], "--colour"),
        (["in.zarr", "out.zarr", "--config=typo.toml"], "did you mean 'tile'"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(
    source, tmp_path, monkeypatch, capsys, words, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.tif").write_text("no raster")
    (tmp_path / "typo.toml").write_text("tiles = 64")
    before = set(tmp_path.iterdir())
    assert cause in refusal(capsys, *words)
    assert set(tmp_path.iterdir()) == before


def test_flags_win_over_the_config_and_the_summary_is_printed(source, output, tmp_path, capsys):
    (config := tmp_path / "job.toml").write_text('tile = 64\nlayers = ["edges"]')
    assert main(["detect", str(source), str(output), f"--config={config}", "--tile=128"]) == 0
    text, layers = capsys.readouterr().out, stored(output)
    assert list(layers) == ["edges"]
    assert f"edges: {layers['edges'].sum()} pixels" in text
    assert "tiles: 4 of 128 pixels" in text


def test_format_1_keeps_its_packing_its_keys_and_its_digest_of_files(image, tmp_path, output):
    """Outputs in users' hands depend on these, so a change here needs a new format number."""
    source = write_tiff(tmp_path / "in.tif", image[:32, :32])
    os.truncate(source, 8192)
    os.utime(source, ns=(10**18, 10**18))
    run(source, output)
    group = zarr.open_group(output, mode="r")
    record = group.attrs["saredge"]
    keys = "format version complete settings calibration inputs reading identity shape pixels"
    assert record.keys() >= {*keys.split(), "tile", "zarr_format", "arrays"}
    digest = sha256(f"in.tif 8192 {10**18}".encode()).hexdigest()[-16:]
    assert record["identity"]["files"] == {str(source): digest}
    packing = {"edges": (1, 0), "strength": (1 / 254, 0), "direction": (1.5, 0)}
    for name, expected in (packing | {"offset": (0.01, -1.27)}).items():
        layer = group[name]
        assert (layer.dtype, layer.fill_value) == (np.uint8, 255)
        assert (layer.attrs.get("scale_factor", 1), layer.attrs.get("add_offset", 0)) == expected
