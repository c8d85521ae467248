"""The same bits for any tile size, chunking, worker count and route."""

import os
from collections import Counter
from tempfile import TemporaryDirectory
from typing import get_args
from unittest.mock import patch
from zlib import crc32

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from distributed import Client

import saredge
from saredge import RunError
from saredge.engine import chains, lazy, resumable, tiles
from saredge.engine.work import Work
from saredge_kernels.imaging import packing
from tests.engine.mosaics import assert_same, in_memory, patchwork, run, store, stored, whole
from tests.scenes import flat

PAPER = {"window": 5, "units": "linear", "prior": 0.3}
"""Dense candidates and a small halo, so that a small image has many blocks and many repairs."""
METHODS = get_args(saredge.Settings.model_fields["method"].annotation)
SEED = int(os.environ.get("SAREDGE_TEST_SEED", "0"))


def draws(route, count):
    """Run a test on `count` generators, which no other route gets. `SEED` changes them all."""
    seeds = [(SEED, crc32(route.encode()), number) for number in range(count)]
    return pytest.mark.parametrize("seed", seeds, ids=lambda seed: f"{seed[0]}.{seed[2]}")


def job(rng):
    """An image, its settings, and a way to cut it up."""
    paper = rng.random() < 0.5
    shape = tuple(rng.integers(40, 220, 2) if paper else rng.integers(100, 480, 2))
    image = patchwork(shape, rng.integers(1000))
    if paper:
        image = np.log(image)
    if rng.random() < 0.5:
        top, left = rng.integers(0, shape) // 2
        image[top : top + shape[0] // 2, left : left + shape[1] // 2] = np.nan
    evidence = PAPER if paper else {"evidence": str(rng.choice(["facet", "learned"]))}
    chosen = evidence | {"run_in": [0, 0, 5, None][rng.integers(4)]}
    tile = int(rng.integers(max(8, max(shape) // 5), max(shape) * 0.6))
    return image, chosen, tile, tuple(map(int, rng.integers(max(shape) // 4, 400, 2)))


def through_files(image, chunks, **chosen):
    with TemporaryDirectory() as folder:
        run(store(f"{folder}/in.zarr", image, chunks), f"{folder}/out.zarr", **chosen)
        return stored(f"{folder}/out.zarr")


@draws("threads", 18)
def test_threads_give_the_bits_of_one_tile(seed):
    image, chosen, tile, chunks = job(rng := np.random.default_rng(seed))
    workers, size = int(rng.integers(1, 5)), int(rng.choice([1, 3, 32]))
    expected, chosen = whole(image, **chosen), chosen | {"tile": tile, "workers": workers}
    with patch.object(tiles, "PATCH", size), patch.object(resumable, "STRETCH", size):
        assert_same(in_memory(image, **chosen), expected)
        assert_same(through_files(image, chunks, **chosen), expected)


@draws("lazy", 10)
def test_lazy_arrays_give_the_bits_of_one_tile(seed):
    image, chosen, tile, chunks = job(np.random.default_rng(seed))
    found = in_memory(da.from_array(image, chunks), tile=tile, **chosen)
    assert_same(found, whole(image, **chosen))


@draws("lazy, in two passes", 10)
def test_lazy_arrays_too_large_to_keep_give_the_bits_of_one_tile(seed):
    image, chosen, tile, chunks = job(np.random.default_rng(seed))
    with patch.object(lazy, "MOST_KEPT", 0):
        found = in_memory(da.from_array(image, chunks), tile=tile, **chosen)
    assert_same(found, whole(image, **chosen))


@draws("cluster", 8)
def test_a_cluster_gives_the_bits_of_one_tile(cluster, seed):
    image, chosen, tile, chunks = job(np.random.default_rng(seed))
    expected, chosen = whole(image, **chosen), chosen | {"tile": tile, "scheduler": cluster}
    assert_same(through_files(image, chunks, **chosen), expected)
    assert_same(in_memory(da.from_array(image, chunks), **chosen), expected)


def test_a_persisted_image_is_repaired_on_the_callers_client(cluster):
    image, chosen = np.log(patchwork((40, 150))), PAPER | {"run_in": 0}
    with Client(cluster):
        found = in_memory(da.from_array(image, 60).persist(), tile=64, **chosen)
    assert_same(found, whole(image, **chosen))
    assert_same(in_memory(image, tile=64, scheduler=cluster, **chosen), found)


def zigzag():
    """A faint edge that crosses column 32 every few rows, below a strong start."""
    rows, columns = np.mgrid[:128, :64]
    border = 32 + np.abs(rows % 12 - 6) - 3
    noise = np.random.default_rng(0).normal(size=rows.shape)
    return ((columns >= border) * np.where(rows < 8, 8, 1.5) + noise).astype(np.float32)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_zigzag_along_a_seam_is_repaired_in_many_passes(on_cluster, request, tmp_path):
    image, runs, plain = zigzag(), Counter(), Work.run
    chosen = PAPER | {"run_in": 0, "clamp_min": 1e-6, "clamp_max": 1e6}

    def counted(work, place, given=None):
        runs.update((place, sweep) for sweep in given or ())
        return plain(work, place, given)

    where = {"scheduler": request.getfixturevalue("cluster")} if on_cluster else {}
    with patch.object(Work, "run", counted):
        source = store(tmp_path / "in.zarr", image)
        summary = run(source, tmp_path / "out.zarr", tile=32, **chosen, **where)
    assert_same(stored(tmp_path / "out.zarr"), whole(image, **chosen))
    assert summary.repaired == summary.tiles
    assert on_cluster or max(runs.values()) > 4


def test_seams_that_never_agree_end_in_an_error():
    with patch.object(chains, "same", return_value=False), pytest.raises(RunError, match="each"):
        in_memory(flat((8, 16)), tile=8)


def test_without_the_chains_the_tiles_would_differ():
    image, chosen = np.log(patchwork((96, 96))), PAPER | {"run_in": 0}
    with patch.object(Work, "chained", False):
        guessed = in_memory(image, tile=24, **chosen)
    assert (guessed["strength"] != whole(image, **chosen)["strength"]).any()


@pytest.fixture
def last_bits(monkeypatch):
    """Strength holds the last bits of each candidate's floats, which packing would round away."""
    encode = packing.encode

    def revealing(ridges, margin):
        codes = encode(ridges, margin)
        floats = np.stack([margin, ridges.nx, ridges.ny, ridges.offset]) + np.float32(0)
        codes[1] = floats.view(np.uint32).sum(axis=0) % 251
        return codes

    monkeypatch.setattr(packing, "encode", revealing)


@pytest.mark.usefixtures("last_bits")
@pytest.mark.parametrize("bands", [1, 2])
@pytest.mark.parametrize(
    "chosen",
    [{"method": method} for method in METHODS] + [{"evidence": "learned"}],
    ids=lambda chosen: "".join(chosen.values()),
)
def test_every_method_gives_the_same_bits_in_tiles_with_and_without_nodata(chosen, bands):
    image = np.stack([patchwork((100, 600), seed) for seed in range(bands)])
    image[-1, :40, :60] = np.nan
    assert_same(through_files(image, (1, 70, 170), tile=200, **chosen), whole(image, **chosen))


def test_striped_files_and_many_bands(cluster):
    image = np.stack([patchwork((40, 2100), seed) for seed in range(3)])
    for bands, chunks in ((image[0], (4, 2100)), (image, (1, 40, 700))):
        expected = whole(bands)
        assert_same(through_files(bands, chunks, tile=600), expected)
        assert_same(through_files(bands, chunks, tile=600, scheduler=cluster), expected)


def test_a_fading_edge_is_the_same_in_any_tiles():
    image = flat((64, 512))
    image[32:] *= np.logspace(0.8, 0, 512, dtype=np.float32)
    expected = whole(image)
    assert np.count_nonzero(expected["edges"][29:35].any(axis=0)) > 250
    for tile in (64, 100):
        assert_same(in_memory(image, tile=tile), expected)
        assert_same(through_files(image, (64, 64), tile=tile), expected)


@pytest.mark.parametrize("chosen", [{}, {"run_in": 0, "scale": 1}], ids=["default", "small halo"])
@pytest.mark.parametrize(
    ("shape", "chunks", "crop"),
    [
        ((129, 130), 64, (0, 0)),
        ((129, 130), (1, 130), (0, 0)),
        ((156, 156), ((49, 57, 50),) * 2, (0, 0)),
        ((129, 130), 64, (7, 13)),
    ],
)
def test_ragged_chunks_equal_the_unchunked_run(shape, chunks, crop, chosen, tmp_path):
    image, window = patchwork(shape), np.s_[crop[0] :, crop[1] :]
    ragged = xr.DataArray(da.from_array(image, chunks), dims=("y", "x"))[window]
    ragged.saredge.detect(tile=64, **chosen).to_zarr(tmp_path / "out.zarr", zarr_format=2)
    written = xr.open_zarr(tmp_path / "out.zarr", mask_and_scale=False, chunks=None)
    assert_same({name: written[name].values for name in written}, whole(image[window], **chosen))


@pytest.mark.parametrize(
    ("image", "code"),
    [
        (flat((1, 1)), 0),
        (flat((1, 100)), 0),
        (flat((2, 5)), 0),
        (np.full((40, 50), 3, np.float32), 0),
        (np.full((40, 50), np.nan, np.float32), 255),
    ],
    ids=["1x1", "1x100", "2x5", "constant", "empty"],
)
def test_tiny_constant_and_empty_images_have_no_edges(image, code):
    for layers in (
        in_memory(image),
        in_memory(da.from_array(image, 30), tile=16),
        through_files(image, (30, 30), tile=16),
    ):
        np.testing.assert_array_equal(layers["edges"], np.full(image.shape, code), strict=False)
        assert {layer.shape for layer in layers.values()} == {image.shape}


def test_lazy_and_eager_results_unpack_alike():
    image = patchwork((100, 120))
    eager, later = saredge.detect(image), saredge.detect(da.from_array(image, 50))
    xr.testing.assert_identical(later.compute(), eager)
    assert later.direction.encoding == eager.direction.encoding
    assert 0.5 < eager.strength.max() <= 1
