"""Tells how to bring scenes onto one lattice."""

import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from pyproj import CRS

from saredge.geo.grid import Grid
from saredge.geo.lattice import covering, is_north_up, north_up, place_on
from saredge.inputs.formats.source import Source

_MOST_COMMANDS = 12


def refusal(sources: Sequence[Source]) -> str:
    """Why inputs are no mosaic, with a command for each that must be warped."""
    first = next((s for s in sources if s.grid.transform or s.grid.gcps), sources[0])
    apart = (s for s in sources if first.grid.difference(s.grid))
    odd = next(s for s in apart if not place_on(first.grid, s.grid))
    cause = (
        f"{first.name} and {odd.name} are on different grids ({_difference(first.grid, odd.grid)})"
    )
    if unplaced := [s for s in sources if not (s.grid.crs and (s.grid.transform or s.grid.gcps))]:
        return f"{cause}, and {unplaced[0].name} lacks a CRS or a place in it: georeference it"
    lattice = north_up(next((s for s in sources if is_north_up(s.grid)), first).grid)
    moved = [(s, covering(lattice, s.grid)) for s in sources if not place_on(lattice, s.grid)]
    if far := [source.name for source, grid in moved if not grid]:
        return f"{cause}, and {far[0]} has no place in the others' CRS: run it alone"
    commands = [
        _command(source, grid, number)
        for number, (source, grid) in enumerate(moved[:_MOST_COMMANDS], 1)
        if grid
    ]
    more = [f"and so on for {len(moved) - len(commands):,} more"] * (len(moved) > len(commands))
    advice = (
        "Scenes of a mosaic share a CRS and a lattice of pixels. Align them, and give the copies:"
    )
    return "\n  ".join([f"{cause}. {advice}", *commands, *more])


def _difference(one: Grid, other: Grid) -> str | None:
    """What differs besides their shapes, if anything does."""
    cut = Grid(one.shape, one.dims, other.crs, other.transform, other.gcps, other.rpcs)
    return one.difference(cut) or one.difference(other)


def _command(source: Source, grid: Grid, number: int) -> str:
    """The nearest neighbour is taken, as interpolation would smooth the speckle unevenly."""
    code = CRS(grid.crs).to_authority(min_confidence=100)
    crs = ":".join(code) if code else str(grid.crs)
    if not source.files:
        place = f"transform=Affine{grid.transform}, shape={grid.shape}"
        return f"scene.rio.reproject({crs!r}, {place})  # {source.name}"
    (west, north), (east, south) = grid.affine @ (0, 0), grid.affine @ grid.shape[::-1]
    size, extent = (grid.affine.a, -grid.affine.e), (west, south, east, north)
    output = f"aligned-{number}-{PurePosixPath(source.name.replace(':', '-')).stem}.tif"
    words = ["gdalwarp", "-t_srs", crs, "-tr", *size, "-te", *extent, "-r", "near"]
    return shlex.join([*map(str, words), _gdal_name(source), output])


def _gdal_name(source: Source) -> str:
    """A variable of a store has a name such as store:variable, which GDAL spells otherwise."""
    file = source.files[0]
    root, _, variable = source.name.rpartition(":")
    if source.name == str(file):
        return file.gdal_path
    if root == str(file) and not file.is_folder() and file.suffix != ".zip":
        return f'NETCDF:"{root}":{variable}'
    if f"{root}/{variable}" == str(file):
        return f'ZARR:"{file.gdal_path[: -len(variable) - 1]}":/{variable}'
    return source.name
