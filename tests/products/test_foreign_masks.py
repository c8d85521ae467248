"""Other tools' edge masks, saved in the ways that users save them."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.image import imsave
from PIL import Image

import saredge
from saredge import InputError
from saredge.products.edge_map import open_edges
from saredge.simulation import fields
from tests.inputs.files import write_tiff
from tests.scenes import flat

MASK = fields((200, 300), rng=0).truth
WHITE = MASK * np.uint8(255)
WEDGE = np.add(*np.indices(MASK.shape)) < 90


def layer(source):
    return open_edges(source).layers["edges"][:, :]


@pytest.mark.parametrize(
    ("pixels", "nodata"),
    [
        (WHITE, 255),
        (np.where(MASK, 1, np.nan), np.nan),
        (np.where(MASK, 1, -9999).astype(np.int16), -9999),
        (np.where(MASK, 1, 255).astype(np.uint8), 255),
    ],
)
def test_nodata_that_stands_for_the_edges_or_the_ground(tmp_path, pixels, nodata):
    assert np.array_equal(layer(write_tiff(tmp_path / "mask.tif", pixels, nodata=nodata)), MASK)


@pytest.mark.parametrize("fill", [np.uint8(255), np.int16(-9999), np.float32("nan")])
def test_undeclared_nodata_beside_0_and_1(fill):
    assert np.array_equal(layer(np.where(WEDGE, fill, MASK)), np.where(WEDGE, 255, MASK))


@pytest.mark.parametrize("holes", [WEDGE, np.random.default_rng(0).random(MASK.shape) < 0.01])
def test_an_empty_mask_keeps_its_nodata(tmp_path, holes):
    pixels = holes * np.uint8(255)
    assert np.array_equal(layer(write_tiff(tmp_path / "mask.tif", pixels, nodata=255)), pixels)


def test_lines_of_nodata_in_a_result_are_no_edges():
    image = flat(MASK.shape)
    image[::20] = np.nan
    edges = saredge.detect(image, sensitivity=0.01).edges
    assert np.array_equal(layer(edges), np.isnan(image) * 255)


def test_a_variable_named_edges_may_hold_0_and_255():
    named = xr.DataArray(WHITE, dims=("y", "x"), name="edges")
    assert np.array_equal(layer(named), MASK)
    assert np.array_equal(layer(named.to_dataset()), MASK)


@pytest.mark.parametrize("name", ["mask.png", "mask.jpg"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_grey_picture(tmp_path, name, mode):
    Image.fromarray(WHITE).convert(mode).save(tmp_path / name, quality=90)
    assert np.array_equal(layer(tmp_path / name), MASK)


def test_a_coloured_picture_is_refused(tmp_path):
    imsave(tmp_path / "mask.png", MASK, cmap="viridis")
    with pytest.raises(InputError, match="3 bands"):
        layer(tmp_path / "mask.png")
