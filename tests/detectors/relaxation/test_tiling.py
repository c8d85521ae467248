"""The same bits for any tiling."""

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import saredge
from saredge.cli import main
from saredge.core.geometry import Box
from saredge.inputs.image import open_image
from saredge.products.edges.tuning import calibrate
from saredge.simulation import fields
from tests import scenes

ALL = {"method": "relaxation", "layers": "edges,strength,direction,offset,label"}
VARIANTS = [
    {},
    {"relaxation": "none"},
    {"bands": 2},
    {"bands": 2, "scale": 1, "looks": 3, "iterations": 1, "join": 0, "fragment": 0},
    {"relaxation": "dictionary", "sensitivity": 2},
    {"relaxation": "dictionary-clean", "scale": 1, "looks": 3, "iterations": 3},
    {"scale": 4, "iterations": 40, "sensitivity": 2},
    {"quadruplets": "pixels", "sensitivity": 4, "iterations": 2},
    {"quadruplets": "pixels", "sensitivity": 4, "iterations": 1, "join": 7, "fragment": 9},
]


@pytest.fixture(scope="module")
def image():
    image = fields((550, 431), looks=3, size=25, rng=np.random.default_rng(3)).image
    rows, columns = np.indices(image.shape)
    image[(rows > 2 * columns + 330) | ((rows * 31 + columns * 17) % 1999 == 0)] = np.nan
    return image


@pytest.fixture(scope="module", params=VARIANTS, ids=str)
def whole(request, image):
    options = ALL | request.param
    bands = [image, scenes.flat(image.shape) / image][: options.pop("bands", 1)]
    chosen = saredge.Settings.parse(options)
    scene = open_image(bands, chosen).scene
    detector, _ = calibrate(scene, chosen)
    return scene, detector, detector.detect(scene.tile(Box.whole(scene.shape), 0))


@settings(max_examples=15)
@given(st.integers(0, 549), st.integers(0, 430), st.integers(1, 300), st.integers(1, 300))
def test_any_core_with_its_halo_equals_the_whole(whole, top, left, rows, columns):
    scene, detector, expected = whole
    core = Box(top, left, top + rows, left + columns) & Box.whole(scene.shape)
    for name, layer in detector.detect(scene.tile(core, detector.halo)).items():
        np.testing.assert_array_equal(layer, expected[name][core.slices], name)


def test_the_halo_grows_by_one_with_each_iteration(image):
    def halo(iterations):
        chosen = saredge.Settings.parse(ALL | {"iterations": iterations})
        return calibrate(open_image(image, chosen).scene, chosen)[0].halo

    assert halo(15) - halo(1) == 14


@pytest.mark.parametrize("tile", [64, 100])
def test_a_fading_edge(tile):
    image = scenes.flat((64, 512))
    image[32:] *= np.geomspace(4, 1, 512, dtype=np.float32)
    expected = saredge.detect(image, **ALL)
    assert expected.edges.sum() > 300
    xr.testing.assert_equal(saredge.detect(image, **ALL, tile=tile), expected)


@pytest.mark.parametrize("chunks", [64, (1, 130), ((49, 30, 50), (49, 57, 24))], ids=str)
def test_any_chunks_of_a_lazy_image(chunks):
    image = scenes.step((129, 130))
    lazy = saredge.detect(da.from_array(image, chunks), **ALL, tile=64)
    assert lazy.label.chunks
    xr.testing.assert_equal(lazy.compute(), saredge.detect(image, **ALL))


def test_a_layer_does_not_depend_on_which_others_are_asked_for(image):
    expected = saredge.detect(image, **ALL)
    for name in expected.data_vars:
        xr.testing.assert_equal(
            saredge.detect(image, **ALL | {"layers": name})[name], expected[name]
        )


def test_the_command_stores_what_the_api_gives(image, tmp_path):
    source, output = str(tmp_path / "in.zarr"), str(tmp_path / "out.zarr")
    xr.Dataset({"power": (("y", "x"), image)}).to_zarr(source, zarr_format=2)
    flags = [f"--{name}={value}" for name, value in ALL.items()]
    assert main(["detect", source, output, *flags, "--tile=256", "--workers=1"]) == 0
    stored, expected = xr.open_zarr(output, mask_and_scale=False), saredge.detect(image, **ALL)
    for name in ("edges", "label"):
        np.testing.assert_array_equal(stored[name], expected[name])
