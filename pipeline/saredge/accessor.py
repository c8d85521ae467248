"""The `.saredge` accessor of xarray objects."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import xarray as xr

from saredge import api


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(function)(lambda self, *more, **settings: function(self._data, *more, **settings))


@xr.register_dataarray_accessor("saredge")  # type: ignore[no-untyped-call]
@xr.register_dataset_accessor("saredge")  # type: ignore[no-untyped-call]
class Accessor:
    """The functions of `saredge`, with the xarray object as their first argument."""

    def __init__(self, data: xr.DataArray | xr.Dataset) -> None:
        self._data = data

    detect = _method(api.detect)
    regions = _method(api.regions)
    water = _method(api.water)
    evaluate = _method(api.evaluate)
    lines = _method(api.lines)
    polygons = _method(api.polygons)
    plot = _method(api.plot)
    convergence = _method(api.convergence)
