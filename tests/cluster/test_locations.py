"""Local paths and s3:// URLs behave alike, and carry no secret."""

import pickle

import numpy as np
import pytest
import zarr

from saredge import InputError, RunError
from saredge.locations import Location
from saredge.redaction import redact
from tests.buckets import KEY, SECRET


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
