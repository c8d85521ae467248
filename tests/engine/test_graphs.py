"""What the graphs hold, and how much they keep in memory."""

import tracemalloc
import weakref
from itertools import product

import dask.array as da
import numpy as np
import pytest
import zarr
from dask.callbacks import Callback
from dask.core import get_dependencies
from dask.utils import key_split
from hypothesis import given
from hypothesis import strategies as st

import saredge
from saredge import InputError
from saredge.core.geometry import Tiling
from saredge.core.scene import Band
from saredge.engine import resumable, work
from saredge.engine.checkpoints import MemoryCheckpoints
from saredge.engine.patches import Blocks
from saredge.engine.pools import machine
from saredge.engine.pools.choice import open_pool
from saredge.engine.work import Work
from saredge.inputs.image import open_image
from saredge.products.edges.tuning import calibrate
from tests.engine.mosaics import patchwork, run, store, stored
from tests.scenes import flat

SMALL_HALO = {"scale": 1, "run_in": 8}


def ancestors(graph, key):
    found, waiting = set(), [key]
    while waiting:
        new = get_dependencies(graph, waiting.pop()) - found
        found |= new
        waiting += new
    return found


def strips(keys, prefix):
    return {key[1] for key in keys if key[0].startswith(prefix)}


def test_the_lazy_graph_holds_map_overlap_and_both_chains():
    edges = saredge.detect(da.from_array(patchwork((400, 300)), 100), tile=100, **SMALL_HALO).edges
    graph = dict(edges.data.dask)
    needed = ancestors(graph, (edges.data.name, 0, 0))
    assert any(key_split(key).startswith("overlap") for key in needed)
    for sweep, before in (("down", {0}), ("up", {2, 3})):
        prefix = f"saredge-chain-{sweep}"
        assert strips(needed, prefix) == {0, 1, 2, 3}
        link = next(key for key in needed if key[0].startswith(prefix) and key[1] == 1)
        assert strips(ancestors(graph, link), prefix) == before


def test_a_stored_run_executes_map_overlap_and_both_chains(tmp_path):
    names, rows = set(), []

    def note(key, result, *_):
        names.add(str(key))
        if "saredge-chain" in str(key):
            rows.extend(row.shape[1:] for row in result.row.values())

    source = store(tmp_path / "in.zarr", patchwork((400, 300)))
    with Callback(posttask=note):
        run(source, tmp_path / "out.zarr", tile=100, **SMALL_HALO)
    for part in ("overlap", "saredge-chain-down", "saredge-chain-up"):
        assert any(part in name for name in names), part
    assert set(rows) == {(100,)}


def test_evidence_far_beyond_the_halo_changes_a_pixel():
    """An edge that is just too faint to build belief still carries that of its strong ends."""
    detector, _ = calibrate(open_image(flat()).scene, saredge.Settings(evidence="facet"))
    ends = np.interp(np.arange(900), [0, 60, 840, 900], [1, 0, 0, 1])
    assert 60 + detector.halo < 400

    def found_in_the_middle(db, tile):
        image = 10 ** (np.outer(db, np.repeat([-0.5, 0.5], 32)) / 10)
        scene = open_image(image, saredge.Settings(units="intensity")).scene
        kept = MemoryCheckpoints(tiling := Tiling(scene.shape, tile), ["edges"])
        with open_pool(saredge.Settings(workers=2)) as pool:
            resumable.run(Work(scene, detector, tiling), kept, pool)
        return kept.layers["edges"][450].any()

    weak, clear = 0.0, 6.0
    for _ in range(14):
        db = (weak + clear) / 2
        weak, clear = (weak, db) if found_in_the_middle(db + ends, 900) else (db, clear)
    assert found_in_the_middle(clear + ends, 100)
    assert not found_in_the_middle(clear + 0 * ends, 100)


def test_a_lazy_result_reads_only_the_sample_windows():
    read = set()

    def block(block_id):
        read.add(block_id)
        return patchwork((256, 256))

    image = da.map_blocks(block, chunks=((256,) * 40,) * 2, meta=np.empty((0, 0), np.float32))
    result = saredge.detect(image)
    assert result.edges.chunks == ((2048,) * 5,) * 2
    assert 0 < len(read) <= 64


@given(st.integers(1, 90), st.integers(1, 90), st.integers(8, 20), st.integers(0, 30), st.data())
def test_patches_hold_every_tile_once(rows, columns, tile, halo, data):
    tiling, share = Tiling((rows, columns), tile), data.draw(st.integers(1, 9))
    blocks = Blocks.of(tiling, halo)
    patches = blocks.patches(lambda left: -(-left // share), data.draw(st.integers(1, 4)))
    cores = [core for patch in patches for box in patch.boxes() for core in patch.cores(box)]
    assert sorted(map(tiling.index, cores)) == list(
        product(range(tiling.strips), range(tiling.columns))
    )
    assert all(len(sizes) == 1 or min(sizes) >= halo for sizes in blocks.chunks)


@pytest.mark.parametrize("shape", [(400, 2400), (2400, 400)], ids=["wide", "tall"])
def test_few_blocks_are_in_memory_at_once(shape, tmp_path, monkeypatch):
    alive, peak, read = [], 0, Band.read

    def watched(band, box):
        nonlocal peak
        raw = read(band, box).copy()
        if box.shape == (100, 100):
            alive.append(weakref.ref(raw))
            peak = max(peak, sum(block() is not None for block in alive))
        return raw

    monkeypatch.setattr(Band, "read", watched)
    source = store(tmp_path / "in.zarr", flat(shape), (200, 200))
    run(source, tmp_path / "out.zarr", tile=100, workers=2, **SMALL_HALO)
    assert len(alive) >= 96
    assert peak <= 20


def test_tiles_of_nodata_are_neither_detected_nor_stored(tmp_path, monkeypatch):
    image, outcomes, plain = np.full((512, 512), np.nan, np.float32), [], work._unless_blank
    image[:128, :128] = patchwork((128, 128))
    monkeypatch.setattr(work, "_unless_blank", lambda t: outcomes.append(o := plain(t)) or o)
    image[300, 300] = -np.inf
    summary = run(store(tmp_path / "in.zarr", image), tmp_path / "out.zarr", tile=128, **SMALL_HALO)
    assert sum(outcome is not None for outcome in outcomes) == 1
    assert len(outcomes) == 2  # the tiles whose chunks are absent are not even read
    assert [path.name for path in (tmp_path / "out.zarr/edges").glob("[0-9]*")] == ["0.0"]
    assert summary.nodata == 15 * 128**2 == np.sum(stored(tmp_path / "out.zarr")["edges"] == 255)


def test_a_vast_mosaic_is_planned_in_small_memory(tmp_path):
    vast = zarr.create_array(
        tmp_path / "in.zarr", shape=(200_000,) * 2, chunks=(512, 512), dtype="f4", fill_value=np.nan
    )
    vast[99_840:100_352, 99_840:100_352] = patchwork((512, 512))
    run(store(tmp_path / "warm.zarr", patchwork((64, 64))), tmp_path / "warmed.zarr")
    tracemalloc.start()
    try:
        summary = run(tmp_path / "in.zarr", tmp_path / "out.zarr", dry_run=True, workers=2)
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()
    assert "tiles: 9604 of 2048 pixels" in str(summary)
    assert not list(tmp_path.glob("out*"))


def test_the_tile_shrinks_to_fit_and_a_job_that_cannot_is_refused(tmp_path, monkeypatch):
    source = store(tmp_path / "in.zarr", np.ones((4096, 4096), np.float32), (512, 512))
    monkeypatch.setattr(machine, "memory", lambda: 300 << 20)
    summary = run(source, tmp_path / "out.zarr", dry_run=True, workers=2)
    assert summary.tile < 2048
    assert summary.memory <= summary.available == 150 << 20
    with pytest.raises(InputError, match=r"need \d+ MiB for each thread.* have 150 MiB each"):
        run(source, tmp_path / "out.zarr", tile=2048, workers=2)
    assert not list(tmp_path.glob("out*"))


def test_a_result_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: 1 << 20)
    with pytest.raises(InputError, match="the result needs 5 MiB and 1 MiB is free"):
        saredge.detect(np.ones((1024, 1024), np.float32))
