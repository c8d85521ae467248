"""Input from and output to a real S3 server."""

import json

import pytest
import rasterio
import zarr

from harness.clusters import Cluster
from saredge.cli import main
from saredge.inputs.formats.gdal import opened
from saredge.storage.location import Location, gdal_options
from tests.batch.jobs import SHAPE, layers, run, scene, versions
from tests.buckets import KEY, SECRET
from tests.inputs.files import detect
from tests.scenes import step


@pytest.fixture
def folder(bucket, tmp_path):
    """Holds one scene as a.tif and as a.zarr."""
    folder = Location.parse(bucket) / "côte d'été"
    (folder / "a.tif").upload(scene(tmp_path / "a.tif"))
    zarr.create_array((folder / "a.zarr").zarr_store(), data=step(SHAPE), chunks=(50, 50))
    return folder


@pytest.fixture
def expected(folder, tmp_path):
    assert detect(tmp_path / "a.tif", tmp_path / "expected.zarr") == 0
    return layers(tmp_path / "expected.zarr")


def assert_no_keys(*folders):
    for folder in map(Location.parse, folders):
        contents = [(folder / entry.name).read_bytes() for entry in folder.walk()]
        assert contents and not any(k.encode() in c for c in contents for k in (KEY, SECRET))


def test_a_geotiff_becomes_a_zarr_that_is_skipped_refused_or_replaced(folder, expected, capsys):
    source, output = folder / "a.tif", folder / "out.zarr"
    assert detect(source, output, "--tile=64") == 0 and (layers(output) == expected).all()
    before = versions(folder)
    assert main(["status", str(output)]) == 0 and detect(source, output) == 0
    assert detect(source, output, "--sensitivity=9") == 2 and versions(folder) == before
    assert "sensitivity was 1.0" in capsys.readouterr().err
    assert detect(source, output, "--sensitivity=9", "--overwrite") == 0
    assert (layers(output) != expected).any()
    assert folder.children() == ["a.tif", "a.zarr", "out.zarr"]
    assert_no_keys(output)


def test_a_zarr_becomes_a_cog(folder, expected):
    output = folder / "out.tif"
    assert detect(folder / "a.zarr", output) == 0 and detect(folder / "a.zarr", output) == 0
    with rasterio.Env(**gdal_options(output)), opened(output.gdal_path) as raster:
        assert (raster.read()[: len(expected)] == expected).all()


def test_a_rewritten_input_is_noticed(folder, tmp_path):
    assert detect(folder / "a.tif", folder / "out.zarr") == 0
    (folder / "a.tif").upload(scene(tmp_path / "b.tif", seed=1))
    assert detect(folder / "a.tif", folder / "out.zarr") == 2
    assert detect(folder / "a.tif", folder / "out.zarr", "--overwrite") == 0
    assert detect(tmp_path / "b.tif", tmp_path / "b.zarr") == 0
    assert (layers(folder / "out.zarr") == layers(tmp_path / "b.zarr")).all()


def test_objects_of_the_user_are_never_replaced(folder):
    before = versions(folder)
    assert detect(folder / "a.tif", folder / "a.zarr", "--overwrite") == 2
    assert detect(folder / "a.zarr", folder / "a.tif", "--overwrite") == 2
    assert versions(folder) == before


@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_a_wrong_key_is_one_line_that_hides_it(folder, tmp_path, monkeypatch, capfd, name):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
    assert detect(folder / name, tmp_path / "out.zarr") != 0
    (line,) = capfd.readouterr().err.splitlines()
    assert name in line and "a-wrong-secret" not in line


def test_a_batch_from_bucket_to_bucket_on_workers(folder, expected, tmp_path, capfd):
    job, out = tmp_path / "job.toml", folder / "out"
    job.write_text(
        f'inputs = "{folder}/*.tif"\nreport = "{out}/report.json"\n'
        'scheduler = "dask/scheduler.json"\n'
        f'[detect]\noutput = "{out}/{{name}}.zarr"\ntile = 64\n'
        f'[lines]\noutput = "{out}/{{name}}.gpkg"\n'
        f'[plot]\noutput = "{out}/{{name}}.png"\n'
        f'[evaluate]\noutput = "{out}/{{name}}.json"\n'
    )
    (tmp_path / "dask").mkdir()
    with Cluster(tmp_path / "dask", workers=1) as cluster:
        cluster.ready()
        assert run(job) == 0
    assert (layers(out / "a.zarr") == expected).all()
    assert json.loads((out / "a.json").read_bytes())["score"] > 0.5
    assert run(job) == 0, "a finished batch needs no cluster"
    assert json.loads((out / "report.json").read_bytes())["counts"]["skipped"] == 1
    assert_no_keys(out, tmp_path / "dask")
    assert SECRET not in "".join(capfd.readouterr())
