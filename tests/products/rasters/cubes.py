"""Small stacks of dates, and comparisons of their results."""

import numpy as np
import rioxarray  # noqa: F401
import xarray as xr

from tests.scenes import step

SHAPE = (96, 128)


def cube(days, shape=SHAPE):
    """VV and VH for days of January. A day's pixels do not depend on which others there are."""
    coords = {
        "time": np.array([f"2024-01-{day:02}" for day in days], "M8[ns]"),
        "y": 5e6 - 10.0 * np.arange(shape[0]),
        "x": 5e5 + 10.0 * np.arange(shape[1]),
    }
    bands = {
        name: (
            ("time", "y", "x"),
            np.stack([gain * step(shape, 2 + day, 4 + day, 2 * day + n) for day in days]),
        )
        for n, (name, gain) in enumerate({"vv": np.float32(0.1), "vh": np.float32(0.02)}.items())
    }
    return xr.Dataset(bands, coords).rio.write_crs(32633)


def dated_files(folder, days):
    """A GeoTIFF for each day and polarisation that has none yet. Gives all in the folder."""
    folder.mkdir(exist_ok=True)
    for day in days:
        for name, band in cube([day]).isel(time=0, drop=True).items():
            band.rio.to_raster(folder / f"202401{day:02}-{name.upper()}.tif")
    return sorted(map(str, folder.glob("*.tif")))


def assert_same(found, expected):
    assert set(found) == set(expected)
    for name in expected:
        np.testing.assert_array_equal(found[name].values, expected[name].values, err_msg=name)


def chunk_times(output):
    """When each chunk of the layers and of the time coordinate was written."""
    files = (path for path in output.glob("*/**/[0-9]*") if path.is_file())
    return {path: path.stat().st_mtime_ns for path in files}
