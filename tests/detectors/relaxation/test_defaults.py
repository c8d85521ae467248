"""The method on speckle, with no parameter given."""

import numpy as np
import pytest
from scipy import ndimage

import saredge
from harness.relaxation import loose_ends
from saredge.products.evaluation.truth import match
from saredge.simulation import fields
from saredge_kernels.relaxation.labels import PATTERNS
from tests import scenes

ROWS, COLUMNS = np.indices((256, 256))
WEDGE = ROWS > 0.6 * COLUMNS + 90


def detect(image, **settings):
    return saredge.detect(image, method="relaxation", **settings)


def edges_of(image, **settings):
    return detect(image, **settings).edges.values


def found_rows(edges, column=128):
    """Whether each row has an edge within 2 pixels of a step that ends before that column."""
    return (edges[:, column - 3 : column + 3] == 1).any(axis=1)


def contour_points(result):
    """Rows and columns of the contour, to a fraction of a pixel."""
    rows, columns = np.nonzero(result.edges.values == 1)
    angle, offset = (
        np.radians(result.direction.values[rows, columns]),
        result.offset.values[rows, columns],
    )
    return rows - offset * np.sin(angle), columns + offset * np.cos(angle)


@pytest.mark.parametrize(
    ("looks", "correlation"), [(1, (0, 0)), (4, (0, 0)), (4, (0.6, 0.6)), (50, (0.1, 0.6))]
)
def test_pure_speckle_is_left_clear(looks, correlation):
    assert edges_of(scenes.flat((512, 512), looks, correlation)).mean() <= 0.001


def test_fields_are_found_by_thin_contours_with_few_loose_ends():
    image, truth, *_ = fields((256, 256), looks=4, rng=np.random.default_rng(0))
    edges = edges_of(image)
    ends, pixels = loose_ends(edges)
    assert match(edges, truth).f > 0.85
    assert ends / pixels < 0.015
    assert ndimage.binary_erosion(edges, np.ones((2, 2))).sum() <= pixels / 200


def test_the_layers_agree_with_each_other():
    image = fields((256, 256), looks=2, rng=np.random.default_rng(1)).image
    result = detect(image)
    edges = result.edges.values == 1
    np.testing.assert_array_equal(result.strength >= 0.5, edges)
    np.testing.assert_array_equal(result.direction.notnull(), edges)
    np.testing.assert_array_equal(result.offset.notnull(), edges)


def test_the_label_layer_follows_a_step():
    labels = detect(scenes.step(db=10), layers="label").label.values[:-1, :-1]
    counts = np.bincount(labels.ravel(), minlength=13)
    assert counts.size == 13
    assert counts[1:].argmax() + 1 == PATTERNS.index((0, 1, 0, 1))
    assert labels[:, 125:130].any(axis=1).all()


def test_sensitivity_adds_edges():
    image = fields((256, 256), looks=1, rng=np.random.default_rng(2)).image
    low, usual, high = (edges_of(image, sensitivity=s).sum() for s in (0.5, 1, 2))
    assert low < usual < high


@pytest.mark.parametrize("shape", [(1, 1), (1, 100), (100, 1), (2, 5)])
@pytest.mark.parametrize("quadruplets", ["steps", "pixels"])
def test_tiny_images(shape, quadruplets):
    edges = edges_of(scenes.flat(shape), quadruplets=quadruplets)
    np.testing.assert_array_equal(edges, np.zeros(shape))


@pytest.mark.parametrize(("value", "code"), [(3.0, 0), (np.nan, 255)])
@pytest.mark.parametrize("quadruplets", ["steps", "pixels"])
def test_constant_or_empty(value, code, quadruplets):
    assert (edges_of(np.full((70, 90), value), quadruplets=quadruplets) == code).all()


def test_scattered_bad_pixels():
    image, draw = scenes.step(), np.random.default_rng(1).random((256, 256))
    image[draw < 0.01], image[draw > 0.99], image[64, 64] = np.nan, -1, np.inf
    edges = edges_of(image, tile=64)
    np.testing.assert_array_equal(edges == 255, ~(np.isfinite(image) & (image > 0)))
    assert found_rows(edges).mean() > 0.9  # 4% of the rows have a bad pixel at the step
    assert (edges[abs(COLUMNS - 127.5) > 4] == 1).mean() <= 0.001


@pytest.mark.parametrize("bands", [1, 2])
def test_contours_run_through_specks_of_nodata(bands):
    image = fields((256, 256), looks=4, rng=0).image
    holes = np.random.default_rng(1).random(image.shape) < 0.15
    holed = [np.where(holes, np.nan, image)] * bands
    result = detect(holed, layers="edges,strength,label", mask_and_scale=False)
    assert match(result.edges.values == 1, (edges_of(image) == 1) & ~holes).recall > 0.9
    np.testing.assert_array_equal(result.edges == 255, holes)
    np.testing.assert_array_equal(result.strength == 255, holes)
    blocks = np.lib.stride_tricks.sliding_window_view(holes, (2, 2)).any(axis=(2, 3))
    np.testing.assert_array_equal(result.label[:-1, :-1] == 255, blocks)
    assert saredge.convergence(holed, iterations=1).blocks == np.count_nonzero(~blocks)


@pytest.mark.parametrize("fill", [np.nan, 0, -9999, -np.inf])
def test_no_edge_along_a_wedge(fill):
    edges = edges_of(np.where(WEDGE, np.float32(fill), scenes.flat()))
    assert (edges[WEDGE] == 255).all()
    assert not edges[ndimage.binary_dilation(WEDGE, iterations=8) & ~WEDGE].any()


def test_a_step_runs_up_to_a_wedge():
    edges = edges_of(np.where(WEDGE, np.nan, scenes.step()))
    assert found_rows(edges)[: WEDGE[:, 128].argmax() - 3].all()


def test_no_edge_along_a_ragged_fringe():
    fringe = np.random.default_rng(2).integers(5, 21, (256, 1)) > COLUMNS
    edges = edges_of(np.where(fringe, 0, scenes.flat()))
    np.testing.assert_array_equal(edges[:, :32], 255 * fringe[:, :32])


def test_mixed_looks():
    def halves(make):
        return np.vstack([make((384, 512), looks, seed=looks) for looks in (1, 8)])

    flat, stepped = edges_of(halves(scenes.flat)), edges_of(halves(scenes.step))
    for half in np.s_[:352], np.s_[416:]:
        assert flat[half].mean() <= 0.001
        assert found_rows(stepped[half], 256).mean() > 0.95


@pytest.mark.parametrize("steps", [(1.5, 1.5, 1.5, 1.5), (1.5, -1.5, 1.5, -1.5), (6, -6)], ids=str)
def test_bands_add_up_to_one_contour_whichever_side_each_finds_brighter(steps):
    edges = edges_of([scenes.step((512, 64), 1, db, seed) for seed, db in enumerate(steps)])
    assert found_rows(edges, 32).mean() > 0.9
    assert edges.sum() < 1.15 * 512


def test_the_stronger_band_gives_the_direction():
    result = detect([scenes.step(db=2), scenes.step(db=-6, seed=1)])
    assert float(abs(result.direction - 180).median()) < 10


def test_an_edge_in_one_band_alone_is_found_and_fused_speckle_stays_clear():
    other = np.where(WEDGE, np.nan, scenes.flat(seed=1))
    edges = edges_of([other, scenes.step()])
    assert found_rows(edges).mean() > 0.98
    assert edges[abs(COLUMNS - 127.5) > 4].mean() <= 0.001


@pytest.mark.parametrize("scale", [None, 1.2])
@pytest.mark.parametrize("first_bright", [31, 32])
@pytest.mark.parametrize("turns", range(4))
def test_a_clean_step_is_placed_between_its_pixels(turns, first_bright, scale):
    image = np.rot90(np.where(COLUMNS[:64, :64] < first_bright, 1.0, 4.0), turns)
    result = detect(image, scale=scale)
    place = first_bright - 0.5 if turns in (0, 3) else 63.5 - first_bright
    assert result.edges.sum() == 64
    np.testing.assert_allclose(contour_points(result)[1 - turns % 2], place, atol=0.1)
    np.testing.assert_array_equal(np.unique(result.direction.values[result.edges == 1]), 90 * turns)


@pytest.mark.parametrize("gain", [4, 1 / 4])
def test_a_disc_is_one_closed_contour_in_its_place(gain):
    inside = np.hypot(ROWS - 127.5, COLUMNS - 127.5) < 40
    result = detect(scenes.flat(looks=16) * np.where(inside, gain, 1), tile=128)
    rows, columns = contour_points(result)
    error = np.hypot(rows - 127.5, columns - 127.5) - 40
    assert ndimage.label(result.edges == 0)[1] == 2
    assert loose_ends(result.edges.values)[0] == 0
    assert abs(error.mean()) < 0.2
    assert error.std() < 0.3
