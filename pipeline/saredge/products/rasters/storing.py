"""The steps that one image and a stack share on their way into a stored output."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from saredge.core.detector import Detector
from saredge.core.geometry import TileIndex
from saredge.engine.pools.base import Pool
from saredge.engine.sources import Sources
from saredge.engine.work import Work
from saredge.errors import InputError, RunError
from saredge.inputs.image import Image
from saredge.outputs.checkpoints import Counts, StoredCheckpoints, stretches
from saredge.outputs.integrity import Inventory
from saredge.outputs.targets import Output
from saredge.products.rasters.kinds import PRODUCTS
from saredge.settings.rasters import RasterSettings
from saredge.storage.lock import LockToken, lock


def calibrated(image: Image, settings: RasterSettings) -> tuple[Detector, dict[str, Any]]:
    """Calibrate. The product's first layer is counted for the summary, even if it is not stored."""
    first = type(settings).model_fields["layers"].default[0]
    layers = tuple(dict.fromkeys([*settings.layers, first]))
    counted = settings.model_copy(update={"layers": layers})
    return PRODUCTS[settings.product].calibrate(image, counted)


def shipped(work: Work, pool: Pool) -> Work:
    """The work, with arrays in memory cut into chunks if they must travel to a cluster."""
    sources = Sources(work.scene.bands)
    return replace(work, scene=sources.chunked(work.tiling.tile).scene) if pool.remote else work


def tiles_done(kept: StoredCheckpoints, pool: Pool) -> set[TileIndex]:
    """The tiles that an earlier run left intact. Unless that is all, its links are dropped."""
    strips = groupby(sorted(kept.tiles()), itemgetter(0))
    done = set[TileIndex]().union(*pool.map(kept.intact, (list(places) for _, places in strips)))
    if len(done) < len(kept.tiling):
        kept.forget_links()
    return done


def close(kept: StoredCheckpoints, pool: Pool) -> tuple[Counts, Inventory]:
    """Flush the chunks, count their pixels, and list them."""
    counts, chunks = [], Inventory()
    for count, own in pool.map(kept.close, stretches(kept.tiling, pool)):
        counts.append(count)
        chunks |= own
    return Counts(*map(sum, zip(*counts, strict=True))), chunks


def refusal(output: Output, what: str, change: str) -> InputError:
    return InputError(
        f"{output.location} {what} ({change}): "
        "add --overwrite to replace it, or name another output"
    )


@contextmanager
def writing(output: Output) -> Iterator[LockToken]:
    """Hold the output's lock, complete what a killed run left, and explain a full disk."""
    try:
        with lock(output.side_folder, output.location) as token:
            output.recover()
            yield token
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RunError(
            f"cannot write {output.location}: {error.strerror}. "
            "Finished tiles are kept: make room and run the same command again"
        ) from None
