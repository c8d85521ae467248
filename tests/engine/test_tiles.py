"""`map_tiles`, and the products that run on it."""

import dask.array as da
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

import saredge
from saredge.core.geometry import Tiling
from saredge.engine.pools.choice import open_pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import map_tiles
from saredge.products.picture import overview
from tests.engine.mosaics import patchwork, run, store


def test_every_product_runs_its_tiles_under_map_overlap(tmp_path, monkeypatch):
    blocks, plain = [], da.map_overlap

    def watched(function, *arrays, **options):
        def block(*raws, block_id, **keywords):
            blocks.append(block_id)
            return function(*raws, block_id=block_id, **keywords)

        return plain(block, *arrays, **options)

    monkeypatch.setattr(da, "map_overlap", watched)
    monkeypatch.setattr(overview, "TILE", 256)
    source, edges = store(tmp_path / "in.zarr", patchwork((512, 768))), tmp_path / "out.zarr"
    for product in (
        lambda: run(source, edges, tile=256),
        lambda: saredge.evaluate(edges, tile=256),
        lambda: saredge.lines(edges, tmp_path / "out.gpkg", tile=256),
        lambda: saredge.plot(edges, tmp_path / "out.png"),
    ):
        blocks.clear()
        product()
        assert len(blocks) == 6


@pytest.mark.parametrize("kind", [np.asarray, zarr.array, lambda a: da.from_array(a, 17)])
@settings(max_examples=10)
@given(st.integers(1, 70), st.integers(1, 70), st.integers(8, 30), st.integers(0, 20), st.data())
def test_each_wanted_tile_sees_its_halo_once(kind, rows, columns, tile, halo, data):
    image, counted = np.arange(rows * columns).reshape(rows, columns), []
    tiling, in_order = Tiling(image.shape, tile), data.draw(st.booleans())
    wanted = [core for core in tiling if data.draw(st.integers(0, 3))]

    def window(sources, core):
        return sources.layers["image"][core.grown(halo, image.shape).slices]

    options = {"wanted": wanted.__contains__, "in_order": in_order, "advance": counted.append}
    with open_pool(saredge.Settings(workers=2)) as pool:
        sources = Sources.of(None, {"image": kind(image)})
        results = list(map_tiles(window, sources, tiling, halo, pool, **options))
    cores = [core for core, _ in results]
    assert (cores if in_order else sorted(cores, key=tiling.index)) == wanted
    assert sum(counted) == len(wanted)
    for core, values in results:
        np.testing.assert_array_equal(values, image[core.grown(halo, image.shape).slices])


def test_reading_beyond_the_halo_is_an_error():
    def greedy(sources, core):
        return sources.layers["image"][core.grown(3, (40, 40)).slices]

    sources = Sources(layers={"image": zarr.ones((40, 40))})
    with open_pool(saredge.Settings(workers=1)) as pool, pytest.raises(IndexError, match="halo"):
        list(map_tiles(greedy, sources, Tiling((40, 40), 20), 2, pool))


def test_the_same_lazy_call_has_the_same_keys():
    def key(seed=0, **chosen):
        image = da.from_array(patchwork((300, 300), seed), 150)
        return saredge.detect(image, tile=150, **chosen).edges.data.name

    assert key() == key()
    assert len({key(), key(seed=1), key(sensitivity=2), key(units="amplitude")}) == 4
