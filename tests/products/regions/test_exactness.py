"""Regions and water are the same for any tiling, worker count and interruption."""

from unittest.mock import patch

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import saredge
from saredge.cli import main
from saredge.outputs.checkpoints import StoredCheckpoints
from saredge.products.regions.segmenter import Segmenter
from saredge.simulation import coast
from tests.engine.mosaics import assert_same, patchwork, store, stored
from tests.scenes import flat

PRODUCTS = pytest.mark.parametrize("product", ["regions", "water"])


def layers(product, image, **chosen):
    result = getattr(saredge, product)(image, mask_and_scale=False, units="intensity", **chosen)
    return {name: layer.values for name, layer in result.items()}


def spiral(side=288):
    """Dark and bright arms, 12 pixels wide, each of which winds through every tile."""
    rows, columns = np.mgrid[:side, :side] - side / 2
    turns = np.hypot(rows, columns) / 24 - np.arctan2(rows, columns) / (2 * np.pi)
    dark = (turns % 1 < 0.5) & (np.hypot(rows, columns) < side / 2 - 10)
    return np.where(dark, 0.003, 0.1).astype(np.float32) * flat((side, side)), dark


def random_scene(rng):
    shape = tuple(map(int, rng.integers(64, 260, 2)))
    kinds = patchwork(shape, rng.integers(99)), coast(shape, 2, rng=rng).image, flat(shape, 1)
    image = np.stack([kinds[k] for k in rng.integers(3, size=rng.integers(1, 3))])
    if rng.random() < 0.5:
        top, left = rng.integers(0, shape) // 2
        image[: rng.integers(1, 3), top : top + shape[0] // 2, left : left + shape[1] // 2] = np.nan
        image[:, rng.random(shape) < 0.002] = np.nan
    return image


@PRODUCTS
@settings(max_examples=6)
@given(seed=st.integers(0, 2**32))
def test_any_tiles_and_workers_give_the_layers_of_one_tile(product, seed):
    rng = np.random.default_rng([seed, len(product)])
    image = random_scene(rng)
    chosen = {"scale": 4.8} if rng.random() < 0.25 else {}
    cut = {"tile": int(rng.integers(24, 130)), "workers": int(rng.integers(1, 4))}
    source = da.from_array(image, (1, 90, 70)) if rng.random() < 0.3 else image
    assert_same(layers(product, source, **chosen, **cut), layers(product, image, **chosen))


def test_a_spiral_is_one_region_in_any_tiles():
    image, dark = spiral()
    whole = layers("regions", image)
    assert_same(layers("regions", image, tile=50), whole)
    inside = whole["region"][ndimage.binary_erosion(dark, iterations=2)]
    assert np.bincount(inside).max() > 0.99 * inside.size


def test_a_sea_that_crosses_every_tile_is_one_body(cluster, tmp_path):
    rows, columns = np.mgrid[:200, :260]
    islands = np.hypot(rows % 64 - 40, columns % 64 - 60) < 14
    image = np.where(islands, 0.1, 0.002).astype(np.float32) * flat(islands.shape)
    whole = layers("water", image, threshold=-18)
    far = {"threshold": -18, "tile": 64, "scheduler": cluster}
    assert whole["region"].max() == 1
    assert np.mean(whole["water"] == ~islands) > 0.99
    assert_same(layers("water", image, **far), whole)
    source, output = store(tmp_path / "in.zarr", image), tmp_path / "out.zarr"
    assert_same(layers("water", source, output=output, **far), whole)


def test_labels_are_connected_and_numbered_in_raster_order():
    image = patchwork((200, 200))
    image[80:120] = np.nan
    region = layers("regions", image, tile=64)["region"]
    assert region.dtype == np.uint32
    np.testing.assert_array_equal(region == 0, np.isnan(image))
    labels, firsts = np.unique(region[region > 0], return_index=True)
    assert labels.tolist() == list(range(1, len(labels) + 1))
    assert (np.diff(firsts) > 0).all()
    assert all(ndimage.label(region == label)[1] == 1 for label in labels)


def test_mean_db_is_each_regions_mean_power():
    image = patchwork((150, 150)) * np.float32(1e-3)
    result = saredge.regions(image, tile=64, units="intensity")
    means = ndimage.mean(image, result.region.values, result.region.values)
    np.testing.assert_allclose(result.mean_db, 10 * np.log10(means), atol=0.006)


@PRODUCTS
@pytest.mark.parametrize(("step", "after"), [("save_part", 5), ("save_tile", 3)])
def test_an_interrupted_run_does_only_what_is_left(product, step, after, tmp_path):
    image, calls, plain = coast((192, 192), rng=0).image, [], getattr(StoredCheckpoints, step)
    source, output = store(tmp_path / "in.zarr", image), tmp_path / "out.zarr"
    words = [product, str(source), str(output), "--tile=64", "--workers=1", "--units=intensity"]

    def failing(*arguments):
        if len(calls) == after:
            raise InterruptedError
        calls.append(plain(*arguments))

    with patch.object(StoredCheckpoints, step, failing):
        assert main(words) == 1
    (output / ".saredge/parts/0_0").write_bytes(b"cut short")
    with patch.object(Segmenter, "detect", autospec=True, side_effect=Segmenter.detect) as detect:
        assert main(words) == 0
    assert detect.call_count == (5 if step == "save_part" else 1)
    assert_same(stored(output), layers(product, image))


@PRODUCTS
@pytest.mark.parametrize("image", [flat((1, 1)), flat((2, 90)), np.full((40, 50), np.nan)])
def test_tiny_and_empty_images_have_one_region_at_most(product, image):
    found = layers(product, image, tile=32)
    expected = ~np.isnan(image) if product == "regions" else np.zeros(image.shape)
    np.testing.assert_array_equal(found["region"], expected)
