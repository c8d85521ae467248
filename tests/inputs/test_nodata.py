"""Nodata, declared or not, and zeros that are dark ground."""

import json

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import saredge
from saredge.core.geometry import Tiling
from saredge.inputs.formats.gdal_handles import opened
from saredge_kernels.decoding.fringes import RADIUS, RUN, settle_zeros
from tests.inputs.files import decoded, detect, edges, open_image, step_rows, write_tiff
from tests.scenes import flat, step

ROWS, COLUMNS = np.mgrid[:256, :256]
WEDGE = ROWS + 0.6 * COLUMNS < 170


def edges_beside(found, missing):
    return np.count_nonzero((found == 1) & ndimage.binary_dilation(missing, iterations=6))


def clipped_lake():
    distance = np.hypot(ROWS - 160, COLUMNS - 170)
    amplitude = np.sqrt(flat(looks=3)) * np.where(distance < 60, 30, 130)
    return np.clip(amplitude - 30, 0, 255).astype(np.uint8), distance


def test_bad_pixels_are_nodata_and_nothing_else_changes():
    clean, draw = step(), np.random.default_rng(1).random((256, 256))
    image = np.where(draw < 0.01, np.nan, np.where(draw > 0.99, -clean, clean))
    image[128, 64] = np.inf
    bad = ~np.isfinite(image) | (image < 0)
    result, reference = (saredge.detect(values, tile=64) for values in (image, clean))
    found = result["edges"].values
    assert np.array_equal(found == 255, bad)
    assert step_rows(found).mean() > 0.93
    assert (np.delete(found, np.s_[124:132], axis=1) == 1).mean() <= 0.001
    measured, expected = (
        json.loads(r.attrs["saredge"])["calibration"] for r in (result, reference)
    )
    assert numbers(measured) == pytest.approx(numbers(expected), rel=0.15, abs=0.05)


def numbers(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers(part)]
    return [value] if isinstance(value, float) else []


@pytest.mark.parametrize("fill", [np.nan, 0, -9999, -np.inf, 9.96921e36])
@pytest.mark.parametrize("form", [lambda v: v, np.sqrt, lambda v: 10 * np.log10(v) - 12])
def test_a_wedge_is_nodata_and_no_edge(fill, form):
    found = edges(np.where(WEDGE, np.float32(fill), form(flat())))
    assert np.array_equal(found == 255, WEDGE)
    assert edges_beside(found, WEDGE) <= 10


@pytest.mark.parametrize(
    ("values", "fill", "units"),
    [
        (flat() / 10, -1, "intensity"),
        (flat() / 10, 1e-10, "intensity"),
        ((np.sqrt(flat()) * 200).astype(np.uint16), 65535, "amplitude"),
        (10 * np.log10(flat()) - 12, -100, "db"),
        (10 * np.log10(flat()) - 12, 9999, "db"),
    ],
)
def test_an_undeclared_fill_far_from_the_speckle_is_nodata(values, fill, units):
    image = np.where(WEDGE, fill, values)
    assert open_image(image).reading["units"] == [units]
    assert f"fill: {fill:g} is read as nodata" in open_image(image).notes[1]
    assert np.array_equal(edges(image) == 255, WEDGE)


def test_a_saturated_patch_is_no_fill():
    assert not (edges(np.where(WEDGE, 255, 30 * flat() ** 0.5).astype("u1")) == 255).any()


def test_clipped_or_noiseless_ground_is_no_fill():
    db = 10 * np.log10(flat()) - np.where(WEDGE, 28, 12)
    for image in (np.maximum(db, -25), np.minimum(db, -13), np.where(WEDGE, 0.01, 50)):
        assert not np.isnan(decoded(image)).any()
    assert not np.isnan(decoded(np.where(WEDGE, 99, flat()), nodata=-1)).any()


@pytest.mark.parametrize("dtype", [np.float32, np.uint16, np.uint8])
def test_a_ragged_zero_fringe_is_nodata_and_is_counted(tmp_path, capsys, dtype):
    left, right, top = np.random.default_rng(2).integers(5, 21, (3, 256))
    fringe = (left[:, None] > COLUMNS) | (256 - right[:, None] <= COLUMNS) | (top > ROWS)
    image = np.where(fringe, 0, np.sqrt(flat()) * 100).astype(dtype)
    assert detect(write_tiff(tmp_path / "in.tif", image), tmp_path / "out.tif") == 0
    with opened(str(tmp_path / "out.tif")) as file:
        found = file.read(1)
    assert np.array_equal(found == 255, fringe)
    assert edges_beside(found, fringe) <= 20
    assert f"nodata: {fringe.sum()} pixels" in capsys.readouterr().out


def test_a_small_hole_of_zeros_is_nodata():
    image = flat()
    image[100:106, 100:106] = 0
    assert np.array_equal(np.isnan(decoded(image)[0]), image == 0)


def test_a_clipped_lake_is_dark_ground_and_a_wedge_is_not():
    image, distance = clipped_lake()
    assert (image[distance < 50] == 0).mean() > 0.5
    image[WEDGE] = 0
    found = edges(image)
    assert (found[WEDGE] == 255).all()
    assert not (found[distance < 62] == 255).any()
    assert (found[distance < 55] == 1).mean() < 0.005
    assert np.count_nonzero(found[abs(distance - 60) < 3] == 1) > 300
    assert edges_beside(found, WEDGE) <= 10


def test_umbras_lagoon_is_dark_ground(data):
    found = edges(data / "sar" / "umbra-8bit.tif")
    assert (found == 255).mean() < 0.002
    assert (found[500:900, 1000:1500] == 1).mean() < 0.004
    assert (found[1050:1250, 900:1500] == 1).mean() > 0.01


def test_zeros_decode_alike_in_any_tile():
    image, _ = clipped_lake()
    image[WEDGE] = image[150:175, 120:200] = 0
    whole, scene = decoded(image)[0], open_image(image).scene
    for core in Tiling(scene.shape, 37):
        tile = scene.tile(core, 0)
        assert np.array_equal(tile.bands[0][tile.inner.slices], whole[core.slices], equal_nan=True)


def plain_strips(empty):
    pairs = empty & np.roll(empty, -1, 1)
    pairs[:, -1] = False
    ends = []
    for way in (pairs, pairs[::-1]):
        reached = way.copy()
        for _ in range(RADIUS):
            reached[0] = True
            reached[1:] = way[1:] & ndimage.maximum_filter1d(reached[:-1], 3, mode="constant")
        ends.append(reached)
    found = ends[0] & ends[1][::-1]
    found[[0, -1]] = False
    return found


def plain_void(power, faint):
    empty = np.pad(~(power > 0), 1, constant_values=True)
    cross = np.zeros((9, 9), bool)
    cross[4, [0, 1, 7, 8]] = cross[[0, 1, 7, 8], 4] = True
    marks = ndimage.binary_erosion(power == 0, cross) & (power > 0) & (power < faint)
    near = np.pad(marks, 1).astype(int)
    for axis in (0, 1):
        near = ndimage.correlate1d(near, np.ones(2 * RUN + 1), axis, mode="constant")
    void = (plain_strips(empty) | plain_strips(empty.T).T) & (near == 0)
    for line in (np.ones((1, 3)), np.ones((3, 1))):
        void = ndimage.binary_dilation(void, line, RUN, mask=empty)
    return void[1:-1, 1:-1]


@settings(max_examples=40)
@given(
    st.integers(1, 90),
    st.integers(1, 90),
    st.sampled_from([0.3, 0.7, 0.99]),
    st.sampled_from([0, 0.999]),
    st.integers(0, 99),
)
def test_the_zero_rule_matches_plain_morphology(rows, columns, share, faint, seed):
    draw = np.random.default_rng(seed).random((rows, columns))
    power = np.where(draw < 0.02, np.nan, (draw > share) * draw).astype(np.float32)
    expected = np.where(power == 0, np.where(plain_void(power, faint), np.nan, 0.5), power)
    settle_zeros(power, 0.5, faint)
    assert np.array_equal(power, expected, equal_nan=True)


def test_every_way_of_declaring_nodata(tmp_path):
    counts = (np.sqrt(flat()) * 100 + 2).astype(np.uint16)
    filled = np.where(WEDGE, 1, counts)
    alpha = np.stack([counts, np.where(WEDGE, 0, 65535).astype(np.uint16)])
    with opened(str(write_tiff(tmp_path / "mask.tif", counts)), "r+") as file:
        file.write_mask(~WEDGE)
    masked = np.ma.masked_array(counts, WEDGE)
    for bands in (
        decoded(write_tiff(tmp_path / "fill.tif", filled, nodata=1)),
        decoded(write_tiff(tmp_path / "alpha.tif", alpha, alpha="yes")),
        decoded(tmp_path / "mask.tif"),
        decoded(filled, nodata=1),
        decoded(masked),
        decoded(da.from_array(masked, chunks=100)),
    ):
        assert np.array_equal(np.isnan(bands), [WEDGE])


@pytest.mark.parametrize("attrs", [{"valid_range": [2, 999]}, {"valid_max": 999}])
def test_stored_integers_outside_their_valid_range_are_nodata(tmp_path, attrs):
    counts = (np.sqrt(flat()) * 100 + 2).astype(np.int16)
    flagged = np.where(WEDGE, 1000 + counts, counts)
    dataset = xr.Dataset({"vv": (("y", "x"), flagged, attrs)})
    dataset.to_netcdf(tmp_path / "counts.nc")
    assert np.array_equal(np.isnan(decoded(tmp_path / "counts.nc")), [WEDGE])
    (dataset.astype(np.float32) ** 2).vv.assign_attrs(attrs).to_netcdf(tmp_path / "stale.nc")
    assert not np.isnan(decoded(tmp_path / "stale.nc")).any()
