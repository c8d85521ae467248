"""Which scenes make a mosaic, and how its windows are read."""

import pickle

import dask.array as da
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import xarray as xr

import saredge
from harness.mosaics import transform_of, write_scene, write_vrt
from harness.three_scenes import SHAPE, as_xarray, ground, scenes, water, write_scenes
from saredge.core.geometry import Box, Tiling
from saredge.engine.sources import Sources
from saredge.errors import InputError
from saredge.inputs.formats.gdal import RasterReader
from saredge.inputs.mosaics import blending, layout
from tests.inputs.files import decoded, detect, edges, open_image
from tests.scenes import flat


def pieces(image, side, overlap=0):
    boxes = (box.grown(overlap, image.shape) for box in Tiling(image.shape, side))
    return {box: image[box.slices] for box in boxes}


@pytest.mark.parametrize("overlap", [0, 21])
def test_pieces_of_one_image_give_it_back_exactly(tmp_path, overlap):
    files = write_scenes(tmp_path, pieces(ground().image, 190, overlap))
    assert np.array_equal(decoded([*files]), [ground().image])
    assert np.array_equal(decoded(write_vrt(tmp_path / "all.vrt", files)), [ground().image])


def test_a_vrt_of_one_image_is_read_as_that_image(tmp_path):
    files = write_scenes(tmp_path, pieces(ground().image, 190))
    image = open_image(write_vrt(tmp_path / "all.vrt", files))
    assert image.notes == open_image(write_scene(tmp_path / "one.tif", *whole())).notes


def whole():
    return ground().image, Box.whole(SHAPE)


def test_a_vrt_that_takes_part_of_a_frame_is_levelled_too(tmp_path):
    files = write_scenes(tmp_path, seen := scenes(0))
    path, expected = write_vrt(tmp_path / "all.vrt", files), decoded([*files])
    box, values = next(iter(seen.items()))
    write_scene(tmp_path / "0.tif", np.pad(values, ((0, 0), (7, 0))), Box(0, -7, 512, box.right))
    path.write_text(path.read_text().replace('SrcRect xOff="0"', 'SrcRect xOff="7"', 1))
    assert np.array_equal(decoded(path), expected)


def test_frames_are_found_through_a_link_to_the_vrt_and_in_subdatasets(tmp_path):
    files = write_scenes(tmp_path, scenes(80))
    path = write_vrt(tmp_path / "all.vrt", files)
    rasterio.shutil.copy(tmp_path / "1.tif", tmp_path / "1.nc", driver="netCDF")
    path.write_text(path.read_text().replace(">1.tif<", '>NETCDF:"1.nc":Band1<'))
    (tmp_path / "links").mkdir()
    (link := tmp_path / "links" / "all.vrt").symlink_to(path)
    for vrt in path, link:
        assert np.array_equal(decoded(vrt), decoded([*files]))


def test_a_vrt_that_changes_values_is_left_to_gdal(tmp_path):
    path = write_vrt(tmp_path / "all.vrt", write_scenes(tmp_path, scenes(80)))
    path.write_text(path.read_text().replace("<NODATA>", "<ScaleRatio>2</ScaleRatio><NODATA>", 1))
    with rasterio.open(path) as vrt:
        assert np.array_equal(decoded(path), vrt.read())


def test_the_result_lies_on_the_union_in_any_order_of_scenes(tmp_path):
    boxes = Box(-40, 30, 60, 150), Box(20, -10, 120, 90), Box(900, 700, 964, 764)
    files = [*write_scenes(tmp_path, {b: flat(b.shape, seed=n) for n, b in enumerate(boxes)})]
    assert detect(*files, tmp_path / "out.tif") == 0
    covered = np.zeros((1004, 774), bool)
    for box in boxes:
        covered[box.within(Box(-40, -10, 0, 0)).slices] = True
    with rasterio.open(tmp_path / "out.tif") as result:
        assert result.transform == transform_of(Box(-40, -10, 0, 0))
        assert np.array_equal(result.read(1) != 255, covered)
    assert np.array_equal(decoded(files), decoded(files[::-1]), equal_nan=True)


@pytest.mark.parametrize("overlap", [0, 50])
def test_any_window_has_the_same_bits(tmp_path, monkeypatch, overlap):
    slope = np.linspace(-6, 6, SHAPE[0])[:, None]
    files = write_scenes(tmp_path, scenes(overlap, (slope, 3 + 5 * water(), 0)))
    pixels = open_image([*files]).scene.bands[0].pixels
    expected, rng = pixels[:, :], np.random.default_rng(0)
    assert overlap or pixels.index.scenes[0].uneven
    monkeypatch.setattr(blending, "_HELD", 0.5)
    for top, left, rows, columns in rng.integers(1, 500, (40, 4)).tolist():
        box = Box(top, left, top + rows // 4 + 1, left + columns // 4 + 1) & Box.whole(SHAPE)
        assert np.array_equal(pixels.near(box)[box.slices], expected[box.slices])


def test_any_tiling_and_any_form_of_scene_give_the_same_bits(tmp_path):
    seen = scenes(50)
    expected = edges(files := [*write_scenes(tmp_path, seen)])
    arrays = [as_xarray(values, box) for box, values in seen.items()]
    lazy = saredge.detect([array.chunk(100) for array in arrays], layers="edges", tile=300).edges
    assert isinstance(lazy.data, da.Array)
    assert lazy.rio.transform() == transform_of(Box.whole(SHAPE))
    for found in edges(files, tile=150), edges(arrays, tile=200), lazy.values:
        assert np.array_equal(found, expected)


def test_a_tile_reads_and_carries_only_the_scenes_near_it(tmp_path, monkeypatch):
    files = [*write_scenes(tmp_path, pieces(flat((64, 64 * 40)), 64, 8))]
    sources, box, read = Sources.of(open_image(files).scene), Box(0, 0, 64, 64), set()
    usual = RasterReader.read
    monkeypatch.setattr(RasterReader, "read", lambda s, *a: read.add(s.name) or usual(s, *a))
    expected = sources.bands[0].read(box)
    assert str(files[0]) in read
    assert read <= set(map(str, files[:4]))
    carried = pickle.dumps(sources.near(box))
    assert len(carried) < len(pickle.dumps(sources)) / 5
    assert np.array_equal(pickle.loads(carried).bands[0].read(box), expected)


def test_polarisations_are_joined_by_name_however_they_are_stored(tmp_path):
    vv, vh = scenes(50), scenes(50, (-7, -6, -9), seed=1)
    apart = [[*write_scenes(tmp_path, seen, name)] for seen, name in ((vv, "VV_"), (vh, "VH_"))]
    expected = np.concatenate([decoded(files) for files in apart])
    both = {box: np.stack([vv[box], vh[box]]) for box in vv}
    paired = write_scenes(tmp_path, both, names=("VV", "VH"))
    datasets = [xr.Dataset({"vv": as_xarray(vv[b], b), "vh": as_xarray(vh[b], b)}) for b in vv]
    assert np.array_equal(decoded([*apart[0], *apart[1][::-1]]), expected)
    assert np.array_equal(decoded([*paired]), expected)
    assert np.array_equal(decoded(write_vrt(tmp_path / "all.vrt", paired, 2)), expected)
    assert np.array_equal(decoded(datasets, variable="vv,vh"), expected)
    for band in "2", "VH":
        assert np.array_equal(decoded([*paired], band=band), expected[1:])


def test_each_of_many_scenes_keeps_its_own_units_and_fill(tmp_path):
    image = flat((64, 64 * 40)) / 10
    seen = pieces(image, 64)
    boxes = list(seen)
    seen[boxes[7]] = 10 * np.log10(seen[boxes[7]])
    image[:20, 64 * 11 : 64 * 11 + 20] = 65535
    expected = np.where(image == 65535, np.nan, image)
    assert np.allclose(decoded([*write_scenes(tmp_path, seen)]), expected, 1e-4, equal_nan=True)


def test_linear_scenes_are_levelled_by_offsets(tmp_path):
    noise = np.random.default_rng(0).normal(size=(128, 256)).astype(np.float32)
    seen = {Box(0, 0, 128, 150): noise[:, :150], Box(0, 110, 128, 256): noise[:, 110:] + 40}
    (found,) = decoded([*write_scenes(tmp_path, seen)], units="linear")
    assert np.ptp(found - noise) < 1e-3


def test_a_mask_is_laid_on_the_whole_mosaic(tmp_path):
    files = [*write_scenes(tmp_path, scenes(50))]
    mask = write_scene(tmp_path / "sea.tif", water().astype(np.uint8), Box.whole(SHAPE))
    expected = np.where(water(), decoded(files), np.nan)
    assert np.array_equal(decoded(files, mask=str(mask)), expected, equal_nan=True)


def test_a_mosaic_of_objects_is_known_again_until_a_scene_moves():
    arrays = [as_xarray(values, box) for box, values in scenes(50).items()]
    moved = [*arrays[:2], arrays[2].assign_coords(x=arrays[2].x - 10)]
    assert open_image(arrays).identity == open_image(arrays).identity
    assert open_image(arrays).identity != open_image(moved).identity


def test_too_many_scenes_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MOST_SCENES", 2)
    with pytest.raises(InputError, match="3 scenes, and the limit is 2"):
        open_image([*write_scenes(tmp_path, scenes(0))])


def test_a_cluster_gives_the_same_bits(tmp_path, cluster):
    files = [*write_scenes(tmp_path, scenes(50))]
    assert np.array_equal(edges(files, scheduler=cluster, tile=200), edges(files))


def test_each_date_of_a_stack_may_be_a_mosaic(tmp_path):
    dates = [[*write_scenes(tmp_path, scenes(50, seed=n), f"2024-01-0{n}_")] for n in (1, 2)]
    assert detect(*dates[0], *dates[1], tmp_path / "out.zarr", "--each", "time") == 0
    assert np.array_equal(xr.open_zarr(tmp_path / "out.zarr").edges, list(map(edges, dates)))


def test_a_scene_that_is_cut_short_is_named(tmp_path, capsys):
    files = [*write_scenes(tmp_path, scenes(50))]
    files[1].write_bytes(files[1].read_bytes()[:300_000])
    assert detect(*files, tmp_path / "out.tif") != 0
    assert str(files[1]) in capsys.readouterr().err
    assert not (tmp_path / "out.tif").exists()
