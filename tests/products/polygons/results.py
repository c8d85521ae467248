"""Made-up results of regions and water."""

import numpy as np
import rioxarray  # noqa: F401
import xarray as xr
from affine import Affine
from scipy import ndimage
from skimage.measure import label

UTM = Affine(10, 0, 500_000, 0, -10, 5_000_000)


def result(crs=None, transform=UTM, **layers):
    types = {"region": np.uint32, "water": np.uint8, "border_offset": np.uint8}
    found = xr.Dataset({n: (("y", "x"), np.asarray(v, types.get(n))) for n, v in layers.items()})
    return found.rio.write_crs(crs).rio.write_transform(transform) if crs else found


def blobs(rng, shape, blur, kinds=3):
    """Patches of the values from 0 to `kinds`, excluded."""
    return ndimage.gaussian_filter(rng.normal(size=(kinds, *shape)), (0, blur, blur)).argmax(0)


def numbered(values):
    return label(values, connectivity=1)


def spiral(side):
    y, x = np.mgrid[:side, :side] - side / 2
    return 1 + (np.sin(np.hypot(x, y) / 2 - np.arctan2(y, x)) > 0)


def offsets(distance):
    """The layer `border_offset` for the border on which a signed distance is 0."""
    packed = np.zeros(distance.shape, np.uint8)
    for axis, shift in (1, 4), (0, 0):
        after = np.roll(distance, -1, axis)
        crossed = distance * after < 0
        steps = np.rint(16 * distance / np.where(crossed, distance - after, 1)) - 1
        packed |= np.where(crossed, steps.clip(0, 14), 15).astype(np.uint8) << shift
    return packed
