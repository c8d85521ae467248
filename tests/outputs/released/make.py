"""Writes a release's outputs of one simulated scene, and packs them as VERSION.tar.gz.

Run it with that release installed: `python make.py /srv/survey`. The folder must be new.
"""

import os
import sys
import tarfile
from pathlib import Path

import numpy as np
import rasterio

import saredge
from saredge.cli import main
from saredge.simulation import speckle

JOB = """inputs = "scenes/*.tif"

[detect]
output = "out/{name}.zarr"

[lines]
output = "out/{name}.gpkg"
"""
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)}


def write_scene(path):
    """A step between columns 39 and 40. Of the six tiles, the last has no valid pixel."""
    image = np.where(np.arange(96) < 40, 0.05, 0.4) * speckle((64, 96), 4, rng=0)
    image[24:, 60:] = np.nan
    with rasterio.open(path, "w", "GTiff", 96, 64, 1, dtype="float32", **PLACE) as file:
        file.update_tags(units="intensity")
        file.write(image.astype(np.float32), 1)
    os.utime(path, (1_700_000_000, 1_700_000_000))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=int(member.mtime), deep=False)


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name(f"{saredge.__version__}.tar.gz")
    Path(sys.argv[1], "scenes").mkdir(parents=True)
    os.chdir(sys.argv[1])
    write_scene("scenes/shore.tif")
    for name, version in (("v2.zarr", 2), ("v3.zarr", 3), ("cog.tif", 2)):
        words = ["scenes/shore.tif", name, "--tile=32", f"--zarr-format={version}"]
        assert main(["detect", *words]) == 0
    Path("job.toml").write_text(JOB)
    assert main(["run", "job.toml"]) == 0
    with tarfile.open(archive, "w:gz") as packed:
        for path in sorted(Path().iterdir()):
            packed.add(path, filter=anonymous)
