"""A file of lines is whole, rightly placed, says what it came from, and keeps a user's edits."""

import json
import resource
import sqlite3
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from pyproj import CRS, Transformer

import saredge
from saredge.cli import main
from saredge.products.lines import files
from saredge.storage.location import Location
from tests.batch.jobs import run, scene
from tests.products.lines.maps import UTM, read_lines, stroke, write_tif

NAMES = ["out.gpkg", "out.geojson"]
RELEASED = Path(__file__).parents[2] / "outputs" / "released" / "0.1.0.tar.gz"


@pytest.fixture
def mask(tmp_path):
    strokes = np.zeros((600, 60), bool)
    strokes[3::6, 5:46] = True
    return str(write_tif(tmp_path / "mask.tif", strokes, **UTM))


def execute(path, *statements):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(";".join(statements))


def delete_a_feature(path):
    if path.suffix == ".gpkg":
        return execute(path, "DELETE FROM edges WHERE fid = 1")
    rows = path.read_text().splitlines(keepends=True)
    rows.remove(next(row for row in rows if '"Feature"' in row))
    return path.write_text("".join(rows))


def add_a_field(path):
    if path.suffix == ".gpkg":
        return execute(path, "ALTER TABLE edges ADD COLUMN checked TEXT")
    content = json.loads(path.read_text())
    content["features"][0]["properties"]["checked"] = "yes"
    return path.write_text(json.dumps(content))


def export_a_part(path):
    """As a GIS saves it: with the fields, and without the metadata."""
    meta, _, shapes, columns = pyogrio.raw.read(path, max_features=1)
    path.unlink()
    form = {"layer": "edges", "geometry_type": "LineString", "crs": meta["crs"]}
    pyogrio.raw.write(path, shapes, columns, meta["fields"], **form)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("edit", [delete_a_feature, add_a_field, export_a_part])
def test_edits_are_kept_unless_overwritten(tmp_path, mask, capsys, name, edit):
    target = tmp_path / name
    saredge.lines(mask, target)
    edit(target)
    edited = target.read_bytes()
    assert main(["lines", mask, str(target)]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert target.read_bytes() == edited
    assert main(["lines", mask, str(target), "--overwrite"]) == 0
    lines, fields, _ = read_lines(target)
    assert (len(lines), list(fields)) == (100, ["length", "length_px", "strength"])


def test_a_package_that_a_gis_only_opened_is_replaced_once_it_is_closed(tmp_path, mask):
    target = tmp_path / "out.gpkg"
    saredge.lines(mask, target)
    written = target.read_bytes()
    with closing(sqlite3.connect(target)) as gis:
        gis.executescript("PRAGMA journal_mode = WAL; UPDATE gpkg_contents SET min_x = 0; ANALYZE")
        with pytest.raises(saredge.InputError, match="open in another program"):
            saredge.lines(mask, target)
    assert target.read_bytes() != written
    assert saredge.lines(mask, target, min_length=100) == len(read_lines(target)[0]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"mask.tif", "out.gpkg"}


def test_lines_of_the_first_release_are_replaced_by_the_same_lines_alone(tmp_path):
    with tarfile.open(RELEASED) as archive:
        archive.extractall(tmp_path, filter="data")
    edges, target = tmp_path / "out/shore.zarr", tmp_path / "out/shore.gpkg"
    untouched = target.read_bytes()
    delete_a_feature(target)
    with pytest.raises(saredge.InputError, match="no checksum"):
        saredge.lines(edges, target)
    target.write_bytes(untouched)
    assert saredge.lines(edges, target) == 2
    assert saredge.lines(edges, target, min_length=1000) == 0


def test_a_job_keeps_edited_lines_when_its_settings_change(tmp_path):
    scene(tmp_path / "a.tif")
    job, target = tmp_path / "job.toml", tmp_path / "a.gpkg"
    text = 'inputs = "*.tif"\n[detect]\noutput = "{name}.zarr"\n[lines]\noutput = "{name}.gpkg"\n'
    job.write_text(text)
    assert run(job) == 0
    add_a_field(target)
    job.write_text(text + "min_length = 5")
    assert run(job) == 1
    job.write_text(text)
    assert run(job) == 0
    assert "checked" in read_lines(target)[1]
    job.write_text(text + "min_length = 5")
    assert run(job, "--overwrite") == 0
    assert "checked" not in read_lines(target)[1]


@contextmanager
def room_for(size):
    """Python ignores SIGXFSZ, so a write past the limit fails as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("short_by", [1, 3000, 9000, 20_000, 50_000])
def test_a_disk_that_fills_at_the_end_gives_an_error_and_no_file(tmp_path, capsys, name, short_by):
    strokes = np.zeros((360, 360), bool)
    strokes[3::6] = np.arange(360) % 12 < 6
    mask, target = write_tif(tmp_path / "mask.tif", strokes, **UTM), tmp_path / name
    assert saredge.lines(mask, target) == 1800
    size = target.stat().st_size
    target.unlink()
    with room_for(size - short_by):
        code = main(["lines", str(mask), str(target)])
    assert code == 1
    assert f"cannot write {target}" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [mask]


@pytest.mark.parametrize("crs", ["ESRI:102001", CRS("EPSG:32631").to_wkt("WKT1_ESRI")])
def test_geojson_from_a_crs_with_no_epsg_id_is_in_degrees(tmp_path, crs):
    edges = saredge.detect(write_tif(tmp_path / "mask.tif", stroke(), **UTM), units="linear")
    edges = edges.assign(edges=edges.edges.copy(data=stroke().astype(np.float32)))[["edges"]]
    edges.spatial_ref.attrs = {"crs_wkt": CRS(crs).to_wkt()}
    saredge.lines(edges, tmp_path / "out.geojson")
    content = json.loads((tmp_path / "out.geojson").read_text())
    place = Transformer.from_crs(crs, "OGC:CRS84", always_xy=True).transform(1055, 4895)
    assert "crs" not in content
    assert content["features"][0]["geometry"]["coordinates"][0] == pytest.approx(place, abs=1e-6)


def test_geojson_refuses_a_crs_that_is_not_on_earth(tmp_path):
    local = rasterio.CRS.from_wkt('LOCAL_CS["site",UNIT["metre",1]]')
    mask = write_tif(tmp_path / "mask.tif", stroke(), **UTM | {"crs": local})
    with pytest.raises(saredge.InputError, match=r"write a \.gpkg"):
        saredge.lines(mask, tmp_path / "out.geojson")


def test_lines_that_are_unplaced_say_so(tmp_path, mask, caplog):
    saredge.lines(mask, tmp_path / "placed.gpkg")
    assert not caplog.messages
    saredge.lines(stroke(), tmp_path / "pixels.gpkg")
    assert "unplaced: the result is in pixels" in caplog.text


@pytest.mark.parametrize("name", NAMES)
def test_a_file_records_its_source_and_settings(tmp_path, mask, name):
    edges, target = str(tmp_path / "edges.zarr"), tmp_path / name
    assert main(["detect", mask, edges, "--units=linear", "--method=sobel"]) == 0
    saredge.lines(edges, target, min_length=7)
    if name == "out.gpkg":
        record = json.loads(pyogrio.read_info(target)["layer_metadata"]["saredge"])
    else:
        record = json.loads(target.read_text())["saredge"]
    assert record["settings"].items() >= {"min_length": 7, "simplify": 0.25, "gap": 2}.items()
    assert (record["inputs"], record["detection"]["inputs"]) == ([edges], [mask])
    assert record["detection"]["settings"]["method"] == "sobel"


def test_a_package_takes_several_layers_of_any_geometry(tmp_path):
    def layer(name, shape):
        rows = np.array([(shape.wkb, 7)], [("wkb", object), ("label", int)])
        return files.Layer(name, shape.geom_type, ["label"], [rows, rows])

    square, target = shapely.box(0, 0, 5, 5), Location.parse(tmp_path / "out.gpkg")
    layers = [layer("regions", square), layer("borders", square.boundary)]
    for _ in range(2):
        assert files.write(layers, target, UTM["crs"], {}) == {"regions": 2, "borders": 2}
    assert list(pyogrio.raw.read(target.path, layer="regions")[2]) == [square.wkb] * 2
    with pytest.raises(saredge.InputError, match="one layer"):
        files.write(layers, Location.parse(tmp_path / "out.geojson"), UTM["crs"], {})
