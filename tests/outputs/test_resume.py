"""A rerun does only what is left, and never mixes two results."""

import errno
import os
from itertools import count
from pathlib import Path
from shutil import copytree, rmtree
from unittest.mock import patch

import numpy as np
import pytest
import xarray as xr

from harness.kills import contents
from saredge import InputError, RunError
from saredge.cli import main
from saredge.core.sampling import windows
from saredge.engine import chains, resumable
from saredge.engine.work import Work
from saredge.outputs import zarr_group
from saredge.outputs.checkpoints import StoredCheckpoints
from saredge.outputs.status import status
from saredge.products.edge_map import open_edges
from saredge.storage.location import Location
from tests.engine.mosaics import assert_same, patchwork, run, store, stored, whole

TILES = {"tile": 64, "workers": 1}


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_rerun_does_only_what_is_left(
    source, output, expected, stopped_after, saved, zarr_format
):
    with stopped_after(5):
        run(source, output, zarr_format=zarr_format, **TILES)
    first = set(saved)
    damaged = saved[-1]
    chunk = output / zarr_group.chunk_key(zarr_format, "strength", *damaged)
    chunk.write_bytes(chunk.read_bytes()[:10])
    saved.clear()
    summary = run(source, output, zarr_format=zarr_format, workers=2)
    assert (summary.resumed, summary.tile) == (4, 64)
    assert len(saved) == 12 + summary.repaired
    assert first & set(saved[:12]) == {damaged}
    assert_same(stored(output), expected)
    assert summary.edges == np.sum(expected["edges"] == 1)


def test_an_unfinished_output_reads_as_nodata_and_says_so(source, output, stopped_after, capsys):
    with stopped_after(5):
        run(source, output, **TILES)
    assert xr.open_zarr(output, chunks=None).edges.isnull().sum() == 11 * 64**2
    assert main(["status", str(output)]) == 1
    assert "unfinished, 5 of 16 tiles" in capsys.readouterr().out
    with pytest.raises(InputError, match="unfinished"):
        open_edges(output)
    assert "5 done by an earlier run" in str(run(source, output, dry_run=True))
    run(source, output)
    assert main(["status", str(output)]) == 0
    assert main(["status", str(source)]) == 2


def test_boundary_rows_are_resumed_too(source, output, expected):
    with (
        patch.object(resumable, "_repair", side_effect=InterruptedError),
        pytest.raises(OSError),
    ):
        run(source, output, run_in=0, **TILES)
    assert status(str(output))[1].count("16 of 16 tiles, last steps to come")
    (output / ".saredge/links/down_2").write_bytes(b"damaged")
    with patch.object(chains, "link", wraps=chains.link) as link:
        assert run(source, output, run_in=0).repaired
    assert [call.args[:2] for call in link.call_args_list] == [("down", 2), ("down", 3)]
    assert_same(stored(output), expected)


def test_a_finished_output_is_left_alone(source, output):
    edges = run(source, output, **TILES).edges
    before = {path: path.stat().st_mtime_ns for path in output.rglob("*")}
    with patch.object(Work, "run", side_effect=AssertionError):
        summary = run(source, output, tile=100)
    assert (summary.state, summary.edges) == ("skipped", edges)
    assert before == {path: path.stat().st_mtime_ns for path in output.rglob("*")}


@pytest.mark.parametrize("finished", [False, True])
def test_a_changed_setting_or_input_is_refused(source, output, stopped_after, finished):
    with stopped_after(5):
        run(source, output, **TILES)
    if finished:
        run(source, output)
    before = contents(output)
    with pytest.raises(InputError, match=r"sensitivity was 1.0, now 2.0.*overwrite"):
        run(source, output, sensitivity=2)
    store(source, other := patchwork((256, 256), seed=1))
    with pytest.raises(InputError, match=r"the input changed.*in\.zarr was rewritten"):
        run(source, output)
    assert contents(output) == before
    assert run(source, output, overwrite=True, **TILES).resumed == 0
    assert_same(stored(output), whole(other))


def test_an_input_that_changes_during_the_run_is_never_published(source, output):
    other, save = patchwork((256, 256), seed=1), StoredCheckpoints.save_tile

    def meddling(workspace, place, *rest):
        save(workspace, place, *rest)
        if place == (1, 1):
            store(source, other)

    with (
        patch.object(StoredCheckpoints, "save_tile", meddling),
        pytest.raises(RunError, match="during"),
    ):
        run(source, output, **TILES)
    assert not status(str(output))[0]
    run(source, output)
    assert_same(stored(output), whole(other))


@pytest.mark.parametrize("name", ["out.zarr", "out.tif"])
def test_a_failed_overwrite_keeps_the_result_and_resumes(
    source, tmp_path, image, expected, stopped_after, name
):
    def layers():
        return {key: layer[:, :] for key, layer in open_edges(tmp_path / name).layers.items()}

    run(source, tmp_path / name)
    with stopped_after(5):
        run(source, tmp_path / name, overwrite=True, sensitivity=2, **TILES)
    assert_same(layers(), expected)
    assert "its replacement is unfinished, 5 of 16" in status(str(tmp_path / name))[1]
    assert run(source, tmp_path / name, overwrite=True, sensitivity=2).resumed == 5
    assert_same(layers(), whole(image, sensitivity=2))
    assert {path.name for path in tmp_path.iterdir()} == {"in.zarr", name}


@pytest.mark.parametrize("replacing", [False, True])
def test_a_rerun_completes_the_state_after_any_step(tmp_path, replacing):
    """The folder is copied before every rename and deletion, as a kill would leave it."""
    image, live, numbers = patchwork((16, 32)), tmp_path / "live", count()
    source, chosen = store(tmp_path / "in.zarr", image), {"layers": "edges", "tile": 16}
    chosen |= {"workers": 1, "overwrite": replacing, "context": False}
    live.mkdir()
    if replacing:
        run(source, live / "out.zarr", **chosen | {"layers": "strength"})
        (live / "out.zarr/notes.txt").write_text("mine")

    def copying(step):
        def copy_first(path, *rest, **options):
            if not str(path).endswith(".partial") or step.__name__ != "unlink":
                copytree(live, tmp_path / f"state{next(numbers)}")
            return step(path, *rest, **options)

        return copy_first

    with patch.multiple(
        os, **{n: copying(getattr(os, n)) for n in ("replace", "rename", "unlink")}
    ):
        run(source, live / "out.zarr", **chosen)
    final, states = contents(live), list(tmp_path.glob("state*"))
    assert len(states) > 15
    assert not replacing or final[Path("out.zarr/notes.txt")] == b"mine"
    for state in states:
        run(source, state / "out.zarr", **chosen)
        assert contents(state) == final, state.name
        rmtree(state)


def test_a_corrupt_input_chunk_is_named_and_finished_tiles_are_kept(tmp_path, output, capsys):
    source = store(tmp_path / "in.zarr", np.tile(patchwork((256, 256)), (1, 12)), (256, 256))
    unsampled = max(box.left for box in list(windows((256, 3072)))[8:])
    (source / f"c/0/{unsampled // 256}").write_bytes(b"rubbish")
    code = main(["detect", str(source), str(output), "--tile=256", "--workers=1"])
    assert code == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"columns {unsampled} to" in line
    assert "corrupt" in line
    assert len(list((output / ".saredge/tiles").iterdir())) >= 5


@pytest.mark.parametrize("files", [0, 1, 3, 40])
def test_a_full_disk_is_named_and_the_run_resumes(source, output, expected, files):
    room, write = iter(range(files)), Path.write_bytes

    def filling(path, content):
        if next(room, None) is None:
            write(path, content[: len(content) // 2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    with patch.object(Path, "write_bytes", filling), pytest.raises(RunError, match="No space left"):
        run(source, output, **TILES)
    assert (run(source, output).resumed > 0) == (files == 40)
    assert_same(stored(output), expected)


def test_object_storage_is_resumed_and_replaced(source, bucket, image, expected, stopped_after):
    def layers(name):
        return {key: layer[:, :] for key, layer in open_edges(name).layers.items()}

    output = f"{bucket}/out.zarr"
    with stopped_after(2):
        run(source, output, tile=128, workers=1, run_in=0)
    assert "unfinished, 2 of 4 tiles" in status(output)[1]
    assert run(source, output, run_in=0).resumed == 2
    assert run(source, output).state == "skipped"
    with stopped_after(0):
        run(source, output, overwrite=True, layers="edges", sensitivity=2)
    assert_same(layers(output), expected)
    run(source, output, overwrite=True, layers="edges", sensitivity=2)
    assert_same(layers(output), whole(image, layers="edges", sensitivity=2))
    run(source, f"{bucket}/out.tif")
    assert_same(layers(f"{bucket}/out.tif"), expected)
    assert Location.parse(bucket).children() == ["out.tif", "out.zarr"]


def test_a_finished_output_of_another_release_stays_valid(source, output):
    run(source, output)
    record = zarr_group.read_record(group := Location.parse(output))
    del record["settings"]["sensitivity"]
    record["identity"]["values"] = "decoded in another way"
    zarr_group.amend(group, record | {"version": "0.0.1", "novelty": 1})
    assert run(source, output).state == "skipped"
    with pytest.raises(InputError, match=r"sensitivity was 1.0, now 2.0"):
        run(source, output, sensitivity=2)
    store(source, patchwork((256, 256), seed=1))
    with pytest.raises(InputError, match="the input changed"):
        run(source, output)


def test_a_newer_format_is_neither_read_nor_replaced(source, output):
    run(source, output)
    zarr_group.amend(Location.parse(output), {"format": 3})
    before = contents(output)
    for use in (open_edges, status, lambda name: run(source, name, overwrite=True)):
        with pytest.raises(InputError, match=r"has format 3.*upgrade"):
            use(str(output))
    assert contents(output) == before


@pytest.mark.parametrize("place", ["disk", "bucket"])
def test_a_first_guess_that_comes_late_leaves_the_repair_alone(place, source, expected, request):
    output = request.getfixturevalue("bucket") if place == "bucket" else source.parent
    output, guesses = Location.parse(f"{output}/out.zarr"), []
    save, close = StoredCheckpoints.save_tile, StoredCheckpoints.close

    def noted(*arguments):
        guesses.append(arguments)
        save(*arguments)

    def late(kept, strips):
        while guesses:
            save(*guesses.pop())
        return close(kept, strips)

    with patch.multiple(StoredCheckpoints, save_tile=noted, close=late):
        assert run(source, output, run_in=0, **TILES).repaired
    layers = zarr_group.open_layers(output, list(expected))
    assert_same({name: layer[:] for name, layer in layers.items()}, expected)
