"""Digests of every method's layers, of lines and of scores, to compare two commits.

    python -m benchmarks.digests [DATA] > digests.txt

A change that should alter no result leaves this output the same, on one kind of processor.
"""

import hashlib
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyogrio.raw
import xarray as xr

import saredge
from saredge.cli import main as command
from saredge.simulation import coast

METHODS: list[dict[str, Any]] = [
    {"evidence": "facet"},
    {"evidence": "facet", "context": False},
    {"evidence": "facet", "tune": True},
    {"evidence": "learned"},
    {"evidence": "learned", "scale": 4.8},
    {"window": 5},
    {"method": "relaxation"},
    {"method": "relaxation", "relaxation": "dictionary"},
    *({"method": name} for name in ("zero-crossing", "ratio", "sobel", "kirsch", "nevatia")),
]
LAYERS = "edges,strength,direction,offset"
REAL = "s1-harvey-db.tif", "s1-grd-gcps.tif", "complex-rotated.tif", "s1-20m-db.tif"


def digest(*arrays: Any) -> str:
    parts = (b"".join(a) if a.dtype == object else a.tobytes() for a in map(np.asarray, arrays))
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def simulated() -> Iterator[tuple[str, str]]:
    """Each method on one band with a hole, and on two bands as a Dask array."""
    scene = coast((400, 500), 4, (0.2, 0.2), rng=1)
    image = scene.image.copy()
    image[150:190, 100:220] = np.nan
    pair = xr.DataArray(np.stack([image, scene.image[::-1]]), dims=("band", "y", "x")).chunk(200)
    for settings in METHODS:
        for name, source in (("one band", image), ("two bands", pair)):
            result = saredge.detect(
                source, mask_and_scale=False, tile=192, layers=LAYERS, **settings
            )
            yield f"{settings} {name}", digest(*result.compute().data_vars.values())
    edges = saredge.detect(image, evidence="facet")
    yield "scores", digest(repr(saredge.evaluate(edges, image, scene.truth, tile=192)).encode())
    history = saredge.convergence(image)
    yield "convergence", digest(history.changed, history.entropy)


def real(path: Path, folder: Path) -> Iterator[tuple[str, str]]:
    """The stored layers with their coordinates, the lines and the score of one scene."""
    edges, lines = str(folder / f"{path.stem}.zarr"), str(folder / f"{path.stem}.gpkg")
    flags = ["--evidence", "facet", "--tile", "256", "--layers", LAYERS]
    if command(["detect", str(path), edges, *flags]):
        raise SystemExit(1)
    stored = xr.open_zarr(edges, mask_and_scale=False)
    names = [*LAYERS.split(","), *sorted(map(str, stored.indexes))]
    yield f"{path.name} layers", digest(*(stored[name] for name in names))
    saredge.lines(edges, lines, tile=256)
    _, _, geometry, fields = pyogrio.raw.read(lines, columns=["length", "length_px", "strength"])
    yield f"{path.name} lines", digest(geometry, *fields)
    yield f"{path.name} score", digest(saredge.evaluate(edges, tile=256).score)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    data = parser.parse_args().data
    rows = list(simulated())
    with TemporaryDirectory() as folder, redirect_stdout(None):
        for name in REAL if data else ():
            rows += real(data / "sar" / name, Path(folder))
    print("\n".join(f"{value}  {name}" for name, value in rows))


if __name__ == "__main__":
    main()
