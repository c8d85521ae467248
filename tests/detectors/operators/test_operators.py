"""What every comparison operator promises."""

import numpy as np
import pytest

import saredge
from saredge.products.evaluation.truth import match
from saredge.simulation import fields
from saredge_kernels.contours.skeleton import thinned
from tests.scenes import flat, step

pytestmark = pytest.mark.parametrize(
    "method", ["sobel", "kirsch", "nevatia", "ratio", "zero-crossing"]
)


def edges(image, method, **settings):
    return saredge.detect(image, method=method, **settings).edges.values == 1


def test_fields_are_found_thin_with_no_parameter(method):
    scene = fields((256, 256), rng=5)
    found = edges(scene.image, method)
    assert match(found, scene.truth).f > 0.75
    assert thinned(found).sum() > 0.95 * found.sum()


@pytest.mark.parametrize(("looks", "correlation"), [(1, (0, 0)), (4, (0.1, 0.8))])
def test_pure_speckle_stays_nearly_empty(method, looks, correlation):
    assert edges(flat((768, 768), looks, correlation), method).mean() <= 0.001


@pytest.mark.parametrize("form", [{}, {"scale": 0.5}, {"scale": 1.3, "thin": False}, {"scale": 9}])
def test_layers_are_the_same_for_any_tiling(method, form):
    image = np.stack([fields((250, 271), rng=seed).image for seed in (1, 2)])
    image[:, 200:, 190:] = image[0, 30:33, 40:45] = np.nan
    how = {"method": method, "sensitivity": 2, **form}
    whole, tiled = saredge.detect(image, **how), saredge.detect(image, tile=83, **how)
    assert (whole.edges == 1).sum() > 300
    assert tiled.equals(whole)


@pytest.mark.parametrize("angle", [0, 45, 100, 135, 205, 300])
def test_direction_and_offset_place_a_step(method, angle):
    rows, columns = np.mgrid[:64, :64] - 31.2
    x, y = np.cos(np.radians(angle)), -np.sin(np.radians(angle))
    distance = columns * x + rows * y
    image = 115 + 25 * np.clip(distance + 0.5, 0, 1)
    found = saredge.detect(image, method=method, units="linear", scale=1.5)
    kept = (found.edges.values == 1) & (np.hypot(rows, columns) < 20)
    assert 27 <= kept.sum() <= 60
    error = abs((found.direction.values[kept] - angle + 180) % 360 - 180).max()
    assert error <= {"kirsch": 30, "nevatia": 16}.get(method, 6)
    assert abs(distance[kept] + found.offset.values[kept]).max() < 0.3
    assert (found.strength.values[kept] >= 0.5).all()


@pytest.mark.parametrize("scale", [None, 0.5])
def test_nodata_is_no_edge_and_hides_none(method, scale):
    image = step((128, 128), looks=100, db=10)
    rows, columns = np.mgrid[:128, :128]
    wedge = rows > 60 + columns / 3
    image[wedge] = np.nan
    found = saredge.detect(image, method=method, scale=scale).edges.values
    np.testing.assert_array_equal(~np.isin(found, (0, 1)), wedge)
    assert (found[78:82, 62:66] == 1).any()
    rim = abs(rows - 60 - columns / 3) < 4
    assert (found[rim & (abs(columns - 64) > 6)] == 1).sum() <= 3


def test_an_edge_in_one_band_or_of_opposite_signs_is_found(method):
    for other in (flat((96, 96), seed=1), step((96, 96), seed=1)[:, ::-1]):
        found = edges(np.stack([step((96, 96)), other]), method)
        assert found[:, 45:51].any(axis=1).mean() > 0.9


def test_sensitivity_adds_edges_and_a_finer_scale_parts_close_ones(method):
    image = fields((128, 128), rng=2, size=30).image
    few, usual, many = (edges(image, method, sensitivity=s) for s in (0.3, 1, 3))
    assert (few <= usual).all() and (usual <= many).all()
    assert few.sum() < usual.sum() < many.sum()
    bars = flat((96, 96), 1000) * np.where(np.arange(96) // 5 % 2, 4, 1).astype(np.float32)
    fine, coarse = (edges(bars, method, scale=s, looks=1000)[:, 20:76].sum() for s in (1, 12))
    assert fine / 96 == pytest.approx(11.5, abs=1) and coarse != fine


@pytest.mark.parametrize("shape", [(1, 1), (1, 100), (2, 5), (40, 40)])
def test_tiny_constant_and_empty_images_have_no_edges(method, shape):
    for value in (3.0, np.nan):
        found = edges(np.full(shape, value), method)
        assert found.shape == shape and not found.any()
