"""A stored result that is no longer whole is found out, refused by readers, and mended."""

import os
from shutil import rmtree
from unittest.mock import patch

import numpy as np
import pytest
import rasterio
import xarray as xr
import zarr

import saredge
from saredge import InputError, RunError
from saredge.cli import main
from saredge.engine import resumable
from saredge.outputs.status import status
from saredge.products.edge_map import open_edges
from saredge.storage.location import Location
from tests.engine.mosaics import assert_same, run, store, stored
from tests.outputs.test_outputs import write_tiff


def cut(file, share=0.5):
    content = file.read_bytes()
    file.write_bytes(content[: int(share * len(content))])


def files_of(output):
    found = [output] if output.is_file() else output.rglob("*")
    return {str(path): path.read_bytes() for path in found if path.is_file()}


def layers(output):
    return {name: layer[:, :] for name, layer in open_edges(output).layers.items()}


def assert_refused(output, folder, cause):
    assert main(["status", str(output)]) == 1
    for read in (
        lambda: saredge.lines(output, folder / "lines.gpkg"),
        lambda: saredge.plot(output, folder / "edges.png"),
        lambda: saredge.evaluate(output),
    ):
        with pytest.raises(InputError, match=f"damaged .*{cause}.*that made it mends it"):
            read()
    assert not {"lines.gpkg", "edges.png"} & set(os.listdir(folder))  # noqa: PTH208


@pytest.mark.parametrize(
    ("version", "harm", "key"),
    [
        (2, os.remove, "edges/1.1"),
        (3, os.remove, "direction/c/0/1"),
        (2, cut, "strength/0.0"),
        (3, cut, "edges/zarr.json"),
        (2, os.remove, "x/0"),
        (2, rmtree, "offset"),
        (2, cut, ".zmetadata"),
    ],
)
def test_a_damaged_zarr_is_refused_and_mended(image, tmp_path, output, version, harm, key):
    source = write_tiff(tmp_path / "in.tif", image)
    run(source, output, zarr_format=version, tile=128)
    (output / "notes.txt").write_text("mine")
    before = files_of(output)
    harm(output / key)
    assert_refused(output, tmp_path, key)
    summary = run(source, output, zarr_format=version)
    assert summary.state == "done"
    assert key in summary.notes[-1]
    assert files_of(output) == before
    assert run(source, output, zarr_format=version).state == "skipped"


def test_a_layer_or_an_opened_dataset_of_a_damaged_zarr_is_refused(source, output):
    run(source, output, tile=128)
    (output / "edges/0.0").unlink()
    opened = xr.open_zarr(output)
    for edges in (output / "edges", opened):
        with pytest.raises(InputError, match=r"edges/0\.0 is missing"):
            saredge.evaluate(edges)


def test_a_cog_that_is_cut_short_is_refused_and_mended(image, tmp_path):
    source, output = store(tmp_path / "in.zarr", np.tile(image, (1, 5))), tmp_path / "out.tif"
    run(source, output)
    before = output.read_bytes()
    for length in np.linspace(len(before) - 1, 5000, 40, dtype=int):
        output.write_bytes(before[:length])
        assert not status(str(output))[0]
    assert_refused(output, tmp_path, "cut short")
    assert run(source, output).state == "done"
    assert output.read_bytes() == before


@pytest.mark.parametrize(("name", "key"), [("out.zarr", "strength/0.0"), ("out.tif", "")])
def test_a_deep_status_finds_changed_bytes_under_the_old_size_and_time(source, tmp_path, name, key):
    run(source, output := tmp_path / name)
    assert main(["status", "--deep", str(output)]) == 0
    content, written = (output / key).read_bytes(), (output / key).stat().st_mtime_ns
    (output / key).write_bytes(content[:-200] + bytes(100) + content[-100:])
    assert not key or not status(str(output))[0]
    os.utime(output / key, ns=(written, written))
    assert main(["status", "--deep", str(output)]) == 1


def test_the_status_of_a_whole_zarr_reads_no_chunk(source, output):
    run(source, output, tile=64)
    with patch.object(
        Location, "read_bytes", autospec=True, side_effect=Location.read_bytes
    ) as read:
        assert status(str(output))[0]
    names = {call.args[0].name for call in read.call_args_list}
    assert names == {".zattrs", ".zgroup", ".zmetadata", "saredge.inventory"}


def test_tiles_without_a_valid_pixel_are_no_loss(image, tmp_path, output):
    image = np.where(np.arange(256) < 100, image, np.nan)
    run(store(tmp_path / "in.zarr", image), output, tile=64)
    assert not (output / "edges/0.3").exists()
    assert status(str(output))[1].endswith("of them edges")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "relaxation"},
        {"method": "sobel"},
        {"layers": "strength"},
        {"layers": "offset"},
    ],
)
def test_a_zarr_without_inventories_is_counted_instead(image, tmp_path, output, settings):
    image = np.where(np.arange(256) < 100, image, np.nan)
    run(store(tmp_path / "in.zarr", image), output, tile=64, **settings)
    for inventory in list(output.glob("*/saredge.inventory")):
        inventory.unlink()
    assert status(str(output))[1].endswith("of them edges")
    for chunk in list(output.glob("*/1.0")):
        chunk.unlink()
    assert "damaged (chunks are missing" in status(str(output))[1]


def erase_edges(output):
    zarr.open_array(output / "edges")[:100, :100] = 0


def add_attribute(output):
    zarr.open_group(output).attrs["checked"] = True


@pytest.mark.parametrize("edit", [erase_edges, add_attribute])
def test_edits_to_a_zarr_are_read_and_never_replaced_unasked(source, output, expected, edit):
    run(source, output, tile=128)
    edit(output)
    whole, text = status(str(output))
    assert whole
    assert "edited since" in text
    assert saredge.lines(output, output.with_suffix(".gpkg")) > 0
    assert run(source, output).state == "skipped"
    (output / "strength/1.1").unlink()
    before = files_of(output)
    with pytest.raises(InputError, match=r"damaged.*holds edits.*overwrite"):
        run(source, output)
    assert files_of(output) == before
    run(source, output, overwrite=True)
    assert_same(stored(output), expected)


def test_edits_to_a_cog_are_never_replaced_unasked(source, tmp_path):
    run(source, output := tmp_path / "out.tif")
    with rasterio.open(output, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as file:
        file.write(np.random.default_rng(0).integers(0, 2, file.shape, np.uint8), 1)
    assert run(source, output).state == "skipped"
    assert "edited since" in status(str(output))[1]
    cut(output, 0.95)
    before = output.read_bytes()
    with pytest.raises(InputError, match=r"damaged.*holds edits.*overwrite"):
        run(source, output)
    assert output.read_bytes() == before


@pytest.mark.parametrize("rows", [256, 100])
def test_a_copy_saved_by_xarray_is_read(image, tmp_path, output, rows):
    """It carries the record, but has no inventory, and no chunks of direction without edges."""
    image = np.where(np.arange(256) < 100, image, 1)
    run(store(tmp_path / "in.zarr", image), output, tile=64)
    copy = xr.open_zarr(output, chunks=None).isel({"y": slice(rows)})
    copy.to_zarr(tmp_path / "copy.zarr", zarr_format=2)
    assert saredge.lines(tmp_path / "copy.zarr", tmp_path / "copy.gpkg") > 0


def test_a_chunk_that_is_lost_during_the_run_fails_it(source, output, expected):
    def losing(*arguments, detect=resumable.run):
        repaired = detect(*arguments)
        (output / "edges/1.1").unlink()
        return repaired

    with patch.object(resumable, "run", losing), pytest.raises(RunError, match=r"edges/1\.1 was"):
        run(source, output, tile=128)
    assert not status(str(output))[0]
    assert run(source, output).resumed == 3
    assert_same(stored(output), expected)


def test_an_interrupted_mending_resumes(source, output, expected, stopped_after):
    run(source, output, tile=64)
    (output / "edges/0.0").unlink()
    with stopped_after(5):
        run(source, output, workers=1)
    assert not status(str(output))[0]
    assert run(source, output).resumed == 5
    assert_same(stored(output), expected)


@pytest.mark.parametrize("name", ["out.zarr", "out.tif"])
def test_damage_in_object_storage_is_refused_and_mended(source, bucket, tmp_path, expected, name):
    run(source, output := f"{bucket}/{name}", tile=128, run_in=0)
    if name == "out.tif":
        cut(Location.parse(output))
    else:
        (Location.parse(output) / "edges/1.1").delete()
    assert_refused(output, tmp_path, "")
    assert run(source, output).state == "done"
    assert status(output, deep=True)[1].endswith("of them edges")
    assert_same(layers(output), expected)
