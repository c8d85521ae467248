"""S3 as it is in use: busy, slow, with narrow rights and with keys that expire."""

import json
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import zarr

from saredge import InputError, RunError
from saredge.inputs.formats.gdal_handles import DatasetHandle
from saredge.storage import aws, s3
from saredge.storage.location import Location
from tests.batch.jobs import layers, scene
from tests.buckets import KEY, SECRET
from tests.inputs.files import detect
from tests.storage.proxy import Proxy

PIXELS = np.random.default_rng(0).gamma(4, size=(1024, 1024)).astype("float32")
LOWER = (512, 1024), (256, 768)
"""A window whose tiles lie in two separate ranges of bytes."""


@pytest.fixture(scope="module")
def running_proxy(s3_endpoint, tmp_path_factory):
    proxy = Proxy(tmp_path_factory.mktemp("proxy"), s3_endpoint, KEY, SECRET)
    with proxy.process:
        yield proxy
        proxy.process.kill()


@pytest.fixture
def proxy(bucket, running_proxy, monkeypatch):
    running_proxy.refuse(lambda request: None)
    monkeypatch.setenv("AWS_ENDPOINT_URL", running_proxy.url)
    return running_proxy


@pytest.fixture
def folder(bucket, proxy):
    return Location.parse(bucket)


@pytest.fixture
def tiff(folder, tmp_path):
    profile = {"width": 1024, "height": 1024, "count": 1, "dtype": "float32", "tiled": True}
    placed = {"crs": "EPSG:32631", "transform": rasterio.Affine.scale(10, -10)}
    with rasterio.open(tmp_path / "a.tif", "w", **profile, **placed) as raster:
        raster.write(PIXELS, 1)
    (folder / "a.tif").upload(tmp_path / "a.tif")
    return folder / "a.tif"


@pytest.fixture(params=["tif", "vrt"])
def raster(request, tiff, tmp_path):
    """The GeoTIFF on S3, or a local VRT that names it."""
    if request.param == "tif":
        return tiff
    (tmp_path / "a.vrt").write_text(
        '<VRTDataset rasterXSize="1024" rasterYSize="1024"><VRTRasterBand dataType="Float32">'
        f"<SimpleSource><SourceFilename>{tiff.gdal_path}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    )
    return Location.parse(tmp_path / "a.vrt")


def reads_right(handle, window=LOWER):
    with handle.borrowed() as dataset:
        found = dataset.read(1, window=window)
    return (found == PIXELS[slice(*window[0]), slice(*window[1])]).all()


def busy_for(seconds):
    """Answers 503 for this long, from the first request on."""
    times = []

    def refuse(request):
        times.append(time.monotonic())
        return 503 if times[-1] < times[0] + seconds else None

    return refuse


def use_config(monkeypatch, file, text):
    file.write_text(f"[default]\n{text}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(file))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


def test_a_second_of_503_under_a_read_is_outlasted(raster, proxy):
    handle = DatasetHandle.create(raster)
    assert reads_right(handle, ((0, 8), (0, 8)))
    proxy.refuse(busy_for(1))
    assert reads_right(handle)


def test_a_busy_server_is_outlasted_on_opening_and_writing(tiff, folder, proxy):
    proxy.refuse(busy_for(0.1))
    assert reads_right(DatasetHandle.create(tiff))
    proxy.refuse(busy_for(0.1))
    (folder / "b").write_bytes(b"1")
    assert (folder / "b").read_bytes() == b"1"


@pytest.mark.parametrize("status", [403, 503])
def test_a_read_that_keeps_failing_is_an_error_and_can_be_made_again(
    raster, proxy, monkeypatch, status
):
    monkeypatch.setenv("GDAL_HTTP_RETRY_DELAY", "0.001")
    handle = DatasetHandle.create(raster)
    assert reads_right(handle, ((0, 8), (0, 8)))
    proxy.refuse(lambda request: status)
    for _ in range(2):  # while it is open, and on opening
        with pytest.raises(rasterio.RasterioIOError):
            reads_right(handle)
    proxy.refuse(lambda request: None)
    assert reads_right(handle)


def test_a_sidecar_that_cannot_be_read_is_not_taken_for_missing(
    tiff, folder, proxy, tmp_path, monkeypatch
):
    monkeypatch.setenv("GDAL_HTTP_RETRY_DELAY", "0.001")
    nodata = '<PAMRasterBand band="1"><NoDataValue>7</NoDataValue></PAMRasterBand>'
    (folder / "a.tif.aux.xml").write_bytes(f"<PAMDataset>{nodata}</PAMDataset>".encode())
    proxy.refuse(lambda request: 403 if ".aux.xml" in request.path else None)
    assert detect(tiff, tmp_path / "out.zarr") != 0


def test_a_refusal_is_taken_neither_for_missing_nor_for_success(folder, proxy, tmp_path):
    array = zarr.create_array(folder.zarr_store(), data=np.arange(1, 4))
    file = folder / "zarr.json"
    proxy.refuse(lambda request: 403)
    for call in (
        *(folder.exists, folder.children, folder.delete, lambda: list(folder.walk())),
        *(file.entry, file.read_bytes, lambda: file.write_bytes(b"")),
        lambda: file.upload(scene(tmp_path / "a.tif")),
        lambda: array[:],
        lambda: array.__setitem__(0, 9),
    ):
        with pytest.raises(RunError, match=r"AccessDenied|403|privileges"):
            call()


@pytest.mark.parametrize("shards", [None, (4,)])
def test_a_bucket_that_goes_is_not_taken_for_unwritten_chunks(folder, proxy, shards):
    array = zarr.create_array(folder.zarr_store(), shape=8, dtype="u1", chunks=(2,), shards=shards)
    array[:4] = [1, 2, 3, 4]
    assert array[2:6].tolist() == [3, 4, 0, 0]
    proxy.refuse(lambda request: 404)
    with pytest.raises(InputError, match="NoSuchBucket"):
        array[2:4]


def test_keys_that_may_get_but_not_list_read_a_geotiff(folder, proxy, tmp_path, capsys):
    (folder / "a.tif").upload(scene(tmp_path / "a.tif"))
    # Without ListBucket, S3 also answers 403 for an object that does not exist.
    proxy.refuse(lambda request: None if request.path.endswith("/a.tif") else 403)
    assert detect(folder / "a.tif", tmp_path / "there.zarr") == 0
    assert detect(tmp_path / "a.tif", tmp_path / "here.zarr") == 0
    assert (layers(tmp_path / "there.zarr") == layers(tmp_path / "here.zarr")).all()
    assert detect(folder / "a.zarr", tmp_path / "other.zarr") != 0
    assert "needs s3:ListBucket" in capsys.readouterr().err


def test_an_upload_may_take_longer_than_a_reply(folder, proxy, tmp_path, monkeypatch):
    monkeypatch.setattr(s3, "SILENCE_SECONDS", 0.1)
    content = PIXELS.tobytes() * 2
    (tmp_path / "a").write_bytes(content)
    proxy.refuse(lambda request: time.sleep(0.3 * (request.method == "PUT")))
    (folder / "a").upload(tmp_path / "a")
    assert [request.method for request in proxy.requests] == ["POST", "PUT", "PUT", "POST"]
    monkeypatch.setattr(s3, "SILENCE_SECONDS", 60)
    assert (folder / "a").read_bytes() == content


@pytest.mark.parametrize("size", [1, 10_000 * (5 << 20) + 1, 4 << 40])
def test_an_upload_of_any_size_keeps_to_the_limits_on_parts(monkeypatch, size):
    sent = {}
    store = SimpleNamespace(put=lambda key, file, **options: sent.update(options))
    monkeypatch.setattr(s3, "connect", lambda *_: store)
    s3.upload(SimpleNamespace(stat=lambda: SimpleNamespace(st_size=size)), "s3://b", "a", None)
    assert 5 << 20 <= sent["chunk_size"] <= 5 << 30 and size <= 10_000 * sent["chunk_size"]


def test_gdal_and_obstore_take_keys_region_and_server_from_the_config_file(
    raster, tiff, proxy, tmp_path, monkeypatch
):
    keys = "aws_access_key_id = in-config\naws_secret_access_key = dummy"
    settings = f"{keys}\nregion = eu-north-1\nendpoint_url = {proxy.url}"
    use_config(monkeypatch, tmp_path / "config", settings)
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert aws.account().endpoint == Location.parse(str(tiff)).endpoint == proxy.url
    proxy.refuse(lambda request: None)
    assert Location.parse(str(tiff)).exists()
    assert reads_right(DatasetHandle.create(Location.parse(str(raster))))
    assert {request[-2:] for request in proxy.requests} == {("in-config", "eu-north-1")}


def test_an_open_dataset_follows_keys_that_expire(raster, proxy, tmp_path, monkeypatch):
    def issue(key):
        expiry = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
        keys = {"AccessKeyId": key, "SecretAccessKey": "dummy", "SessionToken": f"of-{key}"}
        (tmp_path / "keys").write_text(json.dumps({"Version": 1, "Expiration": expiry, **keys}))
        proxy.refuse(lambda request: None if request.key == key else 403)

    use_config(monkeypatch, tmp_path / "config", f"credential_process = cat {tmp_path / 'keys'}")
    handle = DatasetHandle.create(raster)
    issue("first")
    assert reads_right(handle, ((0, 8), (0, 8)))
    issue("second")
    assert reads_right(handle)


def test_keys_that_are_rewritten_in_their_file_are_read_again(bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(aws, "REREAD_SECONDS", 0)
    use_config(monkeypatch, tmp_path / "config", "")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    for key in ("first", "second"):
        text = f"[default]\naws_access_key_id = {key}\naws_secret_access_key = dummy\n"
        (tmp_path / "credentials").write_text(text)
        assert aws.account().keys().access_key == key
