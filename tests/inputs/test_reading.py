"""Windows of files: decoded once, from any thread or process, and with damage named."""

import asyncio
import os
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio.shutil
import xarray as xr
import zarr
from rasterio.env import get_gdal_config
from zarr.core.sync import sync

from saredge import InputError, RunError
from saredge.core.geometry import Box, Tiling
from saredge.inputs.formats.array_reader import ArrayReader
from saredge.inputs.formats.gdal import RasterReader
from saredge.storage.location import Location
from tests.inputs.files import decoded, edges, open_image, write_tiff
from tests.scenes import step

WIDE = np.random.default_rng(0).integers(1, 999, (4, 90, 2300), np.uint16)
IMAGE = step((70, 90))


def write(folder, form, values, chunks=None):
    path = folder / f"in.{form}"
    if form == "zarr":
        zarr.create_array(path, data=values, chunks=chunks or "auto", overwrite=True)
    elif form == "nc":
        xr.DataArray(values, name="vv").to_netcdf(path)
    else:
        write_tiff(folder / "in.tif", values, compress="deflate")
    if form == "vrt" and not path.exists():
        rasterio.shutil.copy(folder / "in.tif", path, driver="VRT")
    return path


@pytest.mark.parametrize("form", ["tif", "vrt", "zarr"])
def test_stripes_and_huge_chunks_are_decoded_once(tmp_path, monkeypatch, form):
    reader, pixels = ArrayReader if form == "zarr" else RasterReader, []
    read = reader.read

    def counted(self, planes, box):
        pixels.append(len(planes) * box.size)
        return read(self, planes, box)

    monkeypatch.setattr(reader, "read", counted)
    scene = open_image(write(tmp_path, form, WIDE, (3, 40, 2300))).scene

    def is_right(core):
        box, bands = core.grown(9, scene.shape), pickle.loads(pickle.dumps(scene)).bands
        return np.array_equal([band.read(box) for band in bands], WIDE[:, *box.slices])

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(is_right, Tiling(scene.shape, 70)))
    assert sum(pixels) == WIDE.size


def test_a_file_is_opened_once_for_many_windows_and_gdals_cache_is_restored(tmp_path, monkeypatch):
    before = get_gdal_config("GDAL_CACHEMAX")
    pixels = open_image(write(tmp_path, "vrt", IMAGE)).scene.bands[0].pixels
    monkeypatch.delattr(rasterio, "open")
    for box in Tiling(IMAGE.shape, 20):
        assert np.array_equal(pixels[box.slices], IMAGE[box.slices])
    assert get_gdal_config("GDAL_CACHEMAX") == before


def test_a_huge_chunk_is_not_held_in_memory(tmp_path):
    path = write(tmp_path, "zarr", np.tile(WIDE[0], (20, 2)), (1800, 4600))
    band = open_image(path).scene.bands[0]
    tracemalloc.start()
    window = band.read(Box(90, 2300, 180, 2900))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(window, WIDE[0, :, :600])
    assert peak < 4 * window.nbytes


@pytest.fixture
def steady_memory(monkeypatch):
    """Remove what adds to the traced peak by chance.

    Zarr's threads let go of a chunk only when they next run, which on a busy machine is after the
    reader has moved on. And pathlib interns each chunk's name, so that now and then Python
    allocates its whole table of interned strings anew.
    """

    def in_place(loop, _executor, function, *arguments):
        async def call():
            return function(*arguments)

        return loop.create_task(call())

    def read_and_wait(*arguments, read=ArrayReader.read):
        values = read(*arguments)
        sync(asyncio.sleep(0))
        return values

    monkeypatch.setattr(asyncio.BaseEventLoop, "run_in_executor", in_place)
    monkeypatch.setattr(ArrayReader, "read", read_and_wait)
    monkeypatch.setattr(sys, "intern", str)


def test_memory_does_not_grow_with_the_number_of_dates(tmp_path, steady_memory):
    dates, peaks = np.stack([step((320, 320), seed=seed) for seed in range(24)]), []
    for count in (6, 6, 24):  # the first run also loads the kernels
        path = write(tmp_path, "zarr", dates[:count], (1, 320, 320))
        tracemalloc.start()
        edges(path, workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 2 * dates[0].nbytes


@pytest.mark.parametrize("form", ["tif", "zarr", "nc"])
def test_a_pickled_scene_is_small_and_reads_from_any_folder(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    packed = pickle.dumps(open_image(write(tmp_path, form, IMAGE).name).scene)
    monkeypatch.chdir("/")
    assert len(packed) < 4000
    assert np.array_equal(pickle.loads(packed).bands[0].pixels[3:60:2, 5:], IMAGE[3:60:2, 5:])


@pytest.mark.parametrize("shards", [None, (128, 128)])
@pytest.mark.parametrize(
    ("fill", "units", "vacant"), [(np.nan, None, True), (0, None, True), (0, "linear", False)]
)
def test_unwritten_chunks_are_vacant_if_their_fill_is_nodata(tmp_path, shards, fill, units, vacant):
    options = {"shape": (256, 256), "chunks": (64, 64), "shards": shards, "fill_value": fill}
    zarr.create_array(tmp_path / "in.zarr", dtype="f4", **options)[:70, :90] = IMAGE
    band = open_image(tmp_path / "in.zarr", units=units).scene.bands[0]
    assert band.vacant(Box(128, 0, 256, 256)) == vacant
    assert not band.vacant(Box(64, 64, 256, 256))
    assert np.isnan(decoded(tmp_path / "in.zarr", units=units)[0, 128:]).all() == vacant


def test_a_corrupt_chunk_is_named_with_its_place(tmp_path):
    path = write(tmp_path, "zarr", IMAGE, (32, 32))
    band = open_image(path).scene.bands[0]
    (path / "c" / "1" / "2").write_bytes(b"junk")
    with pytest.raises(RunError, match=r"rows 32 to 63, columns 64 to 89 of .*in\.zarr.*corrupt"):
        band.read(Box(32, 64, 64, 90))


@pytest.mark.parametrize("compress", ["none", "deflate"])
def test_a_truncated_file_is_refused(tmp_path, compress):
    path = write_tiff(tmp_path / "in.tif", IMAGE, compress=compress)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=r"in\.tif, which may be corrupt or truncated"):
        open_image(path)


@pytest.mark.parametrize("form", ["tif", "vrt", "zarr", "nc"])
def test_the_identity_changes_with_the_pixels_and_only_then(tmp_path, form):
    path = write(tmp_path, form, IMAGE)
    before = open_image(path).identity
    assert open_image(path).identity == before
    if form == "zarr":
        zarr.open_array(path)[5, 5] = 2
    else:
        write(tmp_path, form, IMAGE[::-1])
    assert open_image(path).identity != before


def test_a_vrt_names_its_sources_and_fails_without_them(tmp_path):
    path = write(tmp_path, "vrt", IMAGE)
    assert open_image(path).paths == (str(path), str(tmp_path / "in.tif"))
    (tmp_path / "in.tif").unlink()
    with pytest.raises(InputError, match=r"in\.tif"):
        open_image(path)


def test_inputs_on_s3(tmp_path, bucket):
    folder = Location.parse(bucket)
    (folder / "in.tif").upload(write(tmp_path, "tif", IMAGE))
    zarr.create_array((folder / "in.zarr").zarr_store(), data=IMAGE)
    for name in ("in.tif", "in.zarr"):
        image = open_image(str(folder / name))
        assert np.array_equal(decoded(str(folder / name)), [IMAGE])
        assert os.environ["AWS_SECRET_ACCESS_KEY"].encode() not in pickle.dumps(image)
    before = open_image(str(folder / "in.tif")).identity
    (folder / "in.tif").upload(write(tmp_path, "tif", IMAGE[:50]))
    assert open_image(str(folder / "in.tif")).identity != before
    assert np.array_equal(decoded(str(folder / "in.tif")), [IMAGE[:50]])


def test_workers_read_files_as_threads_do(tmp_path, cluster):
    path = write(tmp_path, "tif", WIDE[:, :40])
    assert np.array_equal(edges(path, scheduler=cluster, tile=1200), edges(path))
