"""From an image to a file of polygons in one command."""

import json
import re
import sqlite3
from contextlib import closing
from unittest.mock import patch

import geopandas
import numpy as np
import pytest
import xarray as xr
from affine import Affine
from geopandas.testing import assert_geodataframe_equal

import saredge
from saredge.cli import main
from saredge.products.lines import files
from saredge.products.polygons.features import Tracer
from saredge.products.regions.segmenter import Segmenter
from tests.products.lines.maps import UTM, write_tif
from tests.scenes import flat

SUFFIXES = pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])


def lake(radius=40):
    wet = np.hypot(*(np.indices((130, 140)) - 64)) < radius
    return np.where(wet, 0.002, 0.1).astype(np.float32) * flat(wet.shape)


@pytest.fixture
def scene(tmp_path):
    return str(write_tif(tmp_path / "scene.tif", lake(), **UTM))


def same(one, other):
    assert_geodataframe_equal(one, other, check_dtype=False, check_less_precise=True)


@SUFFIXES
@pytest.mark.parametrize("product", ["regions", "water"])
def test_a_file_holds_the_polygons_of_the_result_and_is_made_once(
    scene, tmp_path, product, suffix, capsys
):
    make, output = getattr(saredge, product), tmp_path / f"out{suffix}"
    frame = make(scene, output, tile=50)
    same(frame, saredge.polygons(make(scene)))
    assert np.isclose(frame["area"], np.pi * 400**2, rtol=0.02).any()
    record = json.loads(frame.attrs["saredge"])
    assert (record["product"], record["inputs"]) == (product, [scene])
    assert sorted(path.name for path in tmp_path.iterdir()) == [output.name, "scene.tif"]
    assert main([product, scene, str(output)]) == main(["status", str(output)]) == 0
    assert "already complete" in capsys.readouterr().out


@pytest.mark.parametrize("suffix", [".zarr", ".tif"])
@pytest.mark.parametrize("product", ["regions", "water"])
def test_a_stored_raster_gives_the_same_regions(scene, tmp_path, product, suffix):
    raster, output = str(tmp_path / f"out{suffix}"), tmp_path / "out.gpkg"
    expected = saredge.polygons(getattr(saredge, product)(scene))
    opened = getattr(saredge, product)(scene, raster)
    assert main(["polygons", raster, str(output)]) == 0
    found = geopandas.read_file(output, layer=product)
    same(saredge.polygons(opened), found)
    assert found[["region", "area_px"]].equals(expected[["region", "area_px"]])
    assert found.mean_db.isna().all() if suffix == ".tif" else found.equals(expected)


def edit(path):
    if path.suffix == ".geojson":
        path.write_text(path.read_text().replace('"region": 1,', '"region": 7,'))
        return
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("ALTER TABLE water ADD COLUMN name TEXT")


@SUFFIXES
def test_an_edited_file_gives_way_only_to_overwrite(scene, tmp_path, suffix, capsys):
    output = tmp_path / f"out{suffix}"
    words = ["water", scene, str(output)]
    assert main(words) == 0
    edit(output)
    edited = output.read_bytes()
    assert main(words) == 0
    assert main([*words, "--min-area=99"]) == main(["regions", *words[1:]]) == 2
    assert "min_area was 16, now 99" in capsys.readouterr().err
    assert output.read_bytes() == edited and not files.seal_holds(output)
    assert main([*words, "--min-area=99", "--overwrite"]) == 0
    assert files.seal_holds(output)


def test_a_file_of_the_users_or_one_cut_short_is_refused_before_any_work(scene, tmp_path, capsys):
    own, mixed, short = (tmp_path / n for n in ("own.gpkg", "mixed.gpkg", "short.geojson"))
    saredge.water(scene, short)
    short.write_bytes(short.read_bytes()[:-99])
    notes = saredge.water(scene, mixed)[["geometry"]]
    for path in own, mixed:
        notes.to_file(path, layer="notes")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for words in [own, "--overwrite"], [mixed, "--overwrite"], [short], [tmp_path / "out.shp"]:
        assert main(["water", scene, *map(str, words)]) == 2
    assert main(["detect", scene, str(tmp_path / "edges.gpkg")]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 5
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_run_that_stops_while_it_traces_finds_no_region_again(scene, tmp_path):
    output = tmp_path / "out.gpkg"
    with patch.object(files, "_append", side_effect=InterruptedError):
        assert main(["water", scene, str(output)]) == 1
    assert not output.exists()
    with patch.object(Segmenter, "detect") as detect:
        frame = saredge.water(scene, output)
    assert not detect.called and not (tmp_path / "out.gpkg.saredge").exists()
    same(frame, saredge.polygons(saredge.water(scene)))


@SUFFIXES
def test_each_date_has_its_own_polygons(tmp_path, suffix):
    times = np.array(["2024-01-01", "2024-01-13"], "M8[ns]")
    cube = xr.DataArray([lake(20), lake(40)], {"time": times}, ("time", "y", "x"))
    output = tmp_path / f"out{suffix}"
    assert len(saredge.water(cube[:1], output, each="time")) == 1
    frame = saredge.water(cube, output, each="time")
    assert frame.date.tolist() == ["2024-01-01", "2024-01-13"]
    assert np.allclose(frame.area_px, np.pi * np.array([20, 40]) ** 2, rtol=0.03)
    result = saredge.water(cube, each="time")
    assert saredge.polygons(result).area_px.tolist() == frame.area_px.tolist()
    assert saredge.lines(result).date.equals(frame.date)


@pytest.mark.parametrize(
    ("crs", "size", "north"), [("EPSG:3857", 10, 8e6), ("EPSG:4326", 1e-4, 60)]
)
def test_the_summary_and_the_polygons_agree_on_the_area(tmp_path, capsys, crs, size, north):
    transform = Affine(size, 0, 5, 0, -size, north)
    scene = write_tif(tmp_path / "scene.tif", lake(), crs=crs, transform=transform)
    assert main(["water", str(scene), str(tmp_path / "out.gpkg")]) == 0
    stated = float(re.search(r"water: (\S+) km²", capsys.readouterr().out)[1])
    traced = geopandas.read_file(tmp_path / "out.gpkg", layer="water")["area"].sum()
    assert traced / 1e6 == pytest.approx(stated, rel=0.01)


def test_a_cluster_gives_the_same_polygons(scene, tmp_path, cluster):
    far, result = {"scheduler": cluster, "tile": 64}, saredge.regions(scene)
    same(saredge.regions(scene, tmp_path / "out.gpkg", **far), saredge.polygons(result))
    same(saredge.polygons(result, **far), saredge.polygons(result))


def test_a_bucket_holds_the_polygons(scene, bucket, capsys):
    same(saredge.water(scene, f"{bucket}/out.gpkg"), saredge.polygons(saredge.water(scene)))
    assert main(["water", scene, f"{bucket}/out.gpkg"]) == 0
    assert "already complete" in capsys.readouterr().out


@SUFFIXES
def test_a_file_of_another_product_gives_way_only_to_overwrite(scene, tmp_path, suffix):
    output, regions = tmp_path / f"out{suffix}", saredge.regions(scene)
    saredge.water(scene, output)
    before = output.read_bytes()
    for trace, result in (saredge.lines, saredge.detect(scene)), (saredge.polygons, regions):
        with pytest.raises(saredge.InputError, match=r"holds water, not .*overwrite"):
            trace(result, output)
    assert output.read_bytes() == before
    assert saredge.polygons(regions, output, overwrite=True) == saredge.polygons(regions, output)


def test_a_package_that_a_gis_left_with_a_log_is_read_and_replaced(scene, tmp_path):
    output = tmp_path / "out.gpkg"
    saredge.water(scene, output)
    with closing(sqlite3.connect(output)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    assert len(saredge.water(scene, output)) == len(geopandas.read_file(output, layer="water")) == 1
    assert len(saredge.regions(scene, output, overwrite=True)) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == [output.name, "scene.tif"]


def test_regions_given_for_edges_get_advice_that_fits(scene):
    regions, water = saredge.regions(scene), saredge.water(scene)
    with pytest.raises(saredge.InputError, match=r"holds regions, not edges.*saredge polygons"):
        saredge.lines(regions)
    with pytest.raises(saredge.InputError, match="holds water, not edges"):
        saredge.evaluate(saredge.detect(scene), truth=water)


def test_a_run_that_stopped_while_it_traced_goes_on_on_its_cluster(scene, tmp_path, cluster):
    output = tmp_path / "out.gpkg"
    with patch.object(files, "_append", side_effect=InterruptedError):
        assert main(["water", scene, str(output)]) == 1
    with patch("saredge.products.polygons.output.Tracer", wraps=Tracer) as tracer:
        assert len(saredge.water(scene, output, scheduler=cluster)) == 1
    assert tracer.call_args.args[0].remote


@SUFFIXES
def test_a_dry_scene_gives_no_polygon_but_the_usual_fields(tmp_path, suffix):
    frame = saredge.water(lake(0), tmp_path / f"out{suffix}")
    assert list(frame) == ["region", "area", "area_px", "mean_db", "geometry"]
    assert len(frame) == frame["area"].sum() == 0


def test_geojson_in_a_local_crs_is_refused_before_any_work(tmp_path, capsys):
    local = UTM | {"crs": 'LOCAL_CS["site",UNIT["metre",1]]'}
    scene = write_tif(tmp_path / "scene.tif", lake(), **local)
    assert main(["water", str(scene), str(tmp_path / "out.geojson")]) == 2
    assert "write a .gpkg" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [scene]


def test_a_run_that_only_traces_gives_its_summary(scene, tmp_path, capsys):
    words = ["water", scene, str(tmp_path / "out.gpkg")]
    with patch.object(files, "_append", side_effect=InterruptedError):
        assert main(words) == 1
    assert main(words) == 0
    assert re.search(r"water: \S+ km².*1 done by an earlier run", capsys.readouterr().out, re.S)
