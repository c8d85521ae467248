"""One small mosaic of 16 tiles, and ways to stop its run."""

from contextlib import contextmanager
from unittest.mock import patch

import pytest

from saredge.outputs.checkpoints import StoredCheckpoints
from tests.engine.mosaics import patchwork, store, whole


@pytest.fixture(scope="session")
def image():
    return patchwork((256, 256))


@pytest.fixture(scope="session")
def expected(image):
    return whole(image)


@pytest.fixture
def source(image, tmp_path):
    return store(tmp_path / "in.zarr", image)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.zarr"


@pytest.fixture
def stopped_after():
    """Makes the run inside fail when it has saved so many tiles."""

    @contextmanager
    def stopping(tiles):
        saves, save = iter(range(tiles)), StoredCheckpoints.save_tile

        def limited(*arguments):
            if next(saves, None) is None:
                raise InterruptedError
            save(*arguments)

        with patch.object(StoredCheckpoints, "save_tile", limited), pytest.raises(InterruptedError):
            yield

    return stopping


@pytest.fixture
def saved(monkeypatch):
    """The places of the tiles that are saved, in order."""
    places, save = [], StoredCheckpoints.save_tile

    def noted(workspace, place, *rest):
        save(workspace, place, *rest)
        places.append(place)

    monkeypatch.setattr(StoredCheckpoints, "save_tile", noted)
    return places
