"""What counts as water, with no setting given and with each."""

import re

import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

import saredge
from harness import waters
from harness.regions import load_regions, load_shores, otsu, water_of, water_scores
from saredge.cli import main
from saredge.errors import InputError
from saredge.products.water.surroundings import Surroundings
from tests.scenes import flat

LEAST_IOU = {"flood": 0.8, "bay under hills": 0.6, "windy, one look": 0.85}
"""Narrow fields, radar shadow and the darkest fields cost these more than 0.1."""


def found_in(image, **settings):
    return water_of(image, units="intensity", **settings)


def lake_with_islet_and_pond():
    """Land at -10 dB and water at -22. The islet and the pond have about 200 pixels each."""
    rows, columns = np.mgrid[:200, :260]
    islet, pond = (np.hypot(rows - 100, columns - centre) < 8 for centre in (70, 210))
    wet = (np.hypot(rows - 100, columns - 80) < 60) & ~islet | pond
    return np.where(wet, 0.0063, 0.1).astype(np.float32) * flat(wet.shape), wet


@pytest.mark.parametrize("kind", waters.WET)
def test_simulated_water_is_found(kind):
    image, wet = waters.WET[kind](np.random.default_rng(0))
    assert water_scores(found_in(image), wet)["IoU"] > LEAST_IOU.get(kind, 0.9)


@pytest.mark.parametrize("kind", waters.DRY)
def test_a_dry_scene_gives_no_water(kind):
    image, _ = waters.DRY[kind](np.random.default_rng(0))
    assert found_in(image).mean() < (0.03 if kind == "hills" else 0.01)


def test_sea_that_nodata_cuts_off_from_the_land_is_water():
    image = flat((200, 400)) * np.where(np.arange(400) < 100, 0.1, 0.008).astype(np.float32)
    image[:, 230:260] = np.nan
    water = saredge.water(image, units="intensity", mask_and_scale=False).water.values
    assert (water[:, :95] == 0).all()
    assert (water[:, 105:230] == 1).all()
    assert (water[:, 230:260] == 255).all()
    assert (water[:, 260:] == 1).all()


def test_a_slick_leaves_the_sea_round_an_island_water():
    rows, columns = np.mgrid[:600, :600]
    island = np.hypot(rows - 200, columns - 300) < 15
    image = np.where(island, 2e7, np.where(rows > 540, 3e5, 1e6)) * flat(island.shape)
    assert water_scores(~found_in(image), island)["IoU"] > 0.8


def test_min_area_drops_ponds_and_fills_islands():
    image, wet = lake_with_islet_and_pond()
    assert water_scores(found_in(image), wet)["shore F"] > 0.99
    tidy = found_in(image, min_area=400)
    assert ndimage.label(tidy)[1] == ndimage.label(~tidy)[1] == 1
    assert tidy[100, 70]


def test_a_given_threshold_overrides_the_choice():
    image, wet = lake_with_islet_and_pond()
    assert water_scores(found_in(image, threshold=-16), wet)["IoU"] > 0.97
    assert not found_in(image, threshold=-30).any()
    assert found_in(image, threshold=0).all()
    assert found_in(flat((64, 64)) / 200, threshold=-16).all()


def test_the_summary_gives_the_area_and_a_threshold_between_water_and_land(tmp_path, capsys):
    image, wet = lake_with_islet_and_pond()
    xr.Dataset({"lake": (("y", "x"), image)}).to_zarr(tmp_path / "lake.zarr", zarr_format=2)
    assert main(["water", str(tmp_path / "lake.zarr"), str(tmp_path / "water.zarr")]) == 0
    text = "".join(capsys.readouterr())
    pixels = int(re.search(r"water: (\d+) pixels .* in 2 bodies", text)[1])
    assert pixels == pytest.approx(wet.sum(), rel=0.02)
    assert -19 < float(re.search(r"threshold: (\S+) dB", text)[1]) < -13


def test_sensitivity_finds_more_water():
    image, _ = waters.flood(np.random.default_rng(1))
    less, usual, more = (found_in(image, sensitivity=value).sum() for value in (0.2, 1, 5))
    assert less < usual < more


def test_values_that_are_not_backscatter_are_refused():
    signed = np.random.default_rng(0).normal(0, 500, (128, 128)).astype(np.float32)
    with pytest.raises(InputError, match="backscatter"):
        saredge.water(signed)


def test_surroundings_follow_dense_samples_and_fill_in_between_sparse_ones():
    points = np.array([[5.0, 5], [3000, 5], [1500, 900], [200, 5]])
    near = Surroundings.of(points, 100).mean(
        np.array([0.0, 10, 99, 99]), np.array([1e3, 1e3, 0, 0]), 1
    )
    assert near[:2] == pytest.approx([0, 10], abs=0.01)
    assert near[3] < 1 < near[2] < 9


def test_public_shores_are_found_better_than_by_otsu(data):
    scores = []
    for shore in load_shores(data):
        ours, theirs = (
            water_scores(found, shore.mask, shore.tolerance)
            for found in (water_of(shore.path), otsu(shore))
        )
        assert ours["IoU"] > theirs["IoU"] - 0.02, shore.path.name
        scores.append([ours["IoU"], ours["shore F"]])
    assert (np.mean(scores, axis=0) >= [0.82, 0.62]).all()


def test_public_fields_give_no_water(data):
    for name, scenes in load_regions(data).items():
        assert found_in(scenes[0][0]).mean() < 0.01, name


@pytest.mark.parametrize("number", ["02", "05", "11"])
def test_gently_varying_land_round_a_bright_patch_is_no_gusty_sea(data, number):
    assert not water_of(data / "ground" / f"averaged-{number}.tif").any()


def test_a_gusty_lake_is_found_in_one_polarisation(data):
    harvey = data / "sar" / "s1-harvey-db.tif"
    assert water_scores(water_of(harvey, band=1), water_of(harvey))["IoU"] > 0.9


def test_each_main_shore_of_harvey_is_one_line(data):
    shore = saredge.lines(saredge.water(data / "sar" / "s1-harvey-db.tif"))
    lengths = sorted(shore.length_px, reverse=True)
    assert lengths[1] > 550
    assert lengths[2] < 200


def test_the_island_of_palsar_is_a_closed_ring(data):
    result = saredge.water(data / "sar" / "palsar2-hh.tif")
    longest = saredge.lines(result).sort_values("length_px").geometry.iloc[-1]
    assert longest.is_ring
    assert longest.centroid.coords[0] == pytest.approx((-160.096, 22.022), abs=0.004)
    assert float(result.water.mean()) > 0.99
