"""Local paths and s3:// URLs behave alike, and carry no secret."""

import os
import pickle

import numpy as np
import pytest
import zarr

from saredge import InputError, RunError
from saredge.storage import s3
from saredge.storage.location import Location
from saredge.storage.redaction import redact
from tests.buckets import KEY, SECRET, free_port


@pytest.fixture(params=["local", "s3"])
def folder(request, tmp_path):
    root = tmp_path if request.param == "local" else request.getfixturevalue("bucket")
    return Location.parse(root) / "côte d'été #1 100%"


def test_files_are_written_listed_and_deleted(folder):
    assert not folder.exists() and folder.children() == []
    (folder / "a" / "b").write_bytes(b"12")
    (folder / "a.tif").write_bytes(b"345")
    assert folder.is_folder() and folder.children() == ["a", "a.tif"]
    assert sorted(entry[:2] for entry in folder.walk()) == [("a.tif", 3), ("a/b", 2)]
    assert (folder / "a.tif").exists() and not (folder / "a.tif").is_folder()
    (folder / "a.tif").copy_to(folder / "c")
    (folder / "a").delete()
    (folder / "a.tif").delete()
    (folder / "absent").delete()
    assert folder.children() == ["c"] and (folder / "c").read_bytes() == b"345"
    with pytest.raises(FileNotFoundError):
        (folder / "a.tif").read_bytes()


def test_an_exclusive_write_keeps_the_first_content(folder):
    (folder / "lock").write_bytes(b"first", exclusive=True)
    with pytest.raises(FileExistsError):
        (folder / "lock").write_bytes(b"second", exclusive=True)
    assert (folder / "lock").read_bytes() == b"first" and folder.children() == ["lock"]


def test_a_pickled_array_reads_back_without_carrying_keys(folder):
    array = zarr.create_array(folder.zarr_store(), data=np.arange(6))
    pickled = pickle.dumps(array)
    assert SECRET.encode() not in pickled and KEY.encode() not in pickled
    assert pickle.loads(pickled)[:].tolist() == list(range(6))
    assert "zarr.json" in folder.children()


def test_containment_goes_by_whole_names(folder):
    assert folder.contains(folder) and folder.contains(folder / "a" / "b")
    assert not (folder / "a").contains(folder / "ab")


@pytest.mark.parametrize(
    "url", ["s3://key:hunter2@bucket/a", "s3://k:hunter2/x@bucket/a", "ftp://u:hunter2@host/a"]
)
def test_urls_with_passwords_are_refused_without_showing_them(url):
    with pytest.raises(InputError) as refusal:
        Location.parse(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at tls://me:p@ss@host:1 now", "at tls://***@host:1 now"),
        ("'https://host/a.tif?X-Amz-Signature=abc&b=c'", "'https://host/a.tif?***'"),
        ("key token-of-a-session", "key ***"),
        ("s3://bucket/me@home/scene_?.tif", "s3://bucket/me@home/scene_?.tif"),
    ],
)
def test_redaction(monkeypatch, text, shown):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "token-of-a-session")
    assert redact(text) == shown


def test_a_wrong_key_is_named_but_not_shown(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
    with pytest.raises(RunError, match="SignatureDoesNotMatch") as failure:
        Location.parse(bucket).exists()
    assert "a-wrong-secret" not in str(failure.value) and "\n" not in str(failure.value)


def test_keys_come_from_a_profile_when_the_environment_has_none(bucket, monkeypatch, tmp_path):
    file = tmp_path / "credentials"
    file.write_text(f"[sar]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))
    monkeypatch.setenv("AWS_PROFILE", "sar")
    store = Location.parse(bucket).zarr_store()
    assert zarr.create_array(store, data=np.arange(3))[:].tolist() == [0, 1, 2]
    assert SECRET.encode() not in pickle.dumps(store)
    monkeypatch.setenv("AWS_PROFILE", "misspelt")
    with pytest.raises(InputError, match=r"profile \(misspelt\) could not be found"):
        Location.parse(bucket).exists()


def test_without_keys_or_instance_metadata_requests_are_anonymous(bucket, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert s3.connect(bucket, os.environ["AWS_ENDPOINT_URL"]).config["skip_signature"] == "true"
    with pytest.raises(RunError, match="AccessDenied"):
        zarr.open_group(Location.parse(bucket).zarr_store(read_only=True), mode="r")


def test_a_missing_bucket_is_named(bucket):
    with pytest.raises(InputError, match=r"s3://absent/a: NoSuchBucket"):
        Location.parse("s3://absent/a").write_bytes(b"")


def test_a_location_keeps_the_endpoint_of_the_process_that_named_it(bucket, monkeypatch):
    pickled = pickle.dumps(Location.parse(bucket))
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    (pickle.loads(pickled) / "a").write_bytes(b"1")
    assert pickle.loads(pickled).children() == ["a"]
