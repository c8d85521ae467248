"""The `.saredge` accessor of xarray objects."""

from typing import Any

import xarray as xr


@xr.register_dataarray_accessor("saredge")  # type: ignore[no-untyped-call]
@xr.register_dataset_accessor("saredge")  # type: ignore[no-untyped-call]
class Accessor:
    """Forwards to the free functions, with the xarray object as first argument."""

    def __init__(self, data: xr.DataArray | xr.Dataset) -> None:
        self._data = data

    def detect(self, **settings: Any) -> xr.Dataset:
        """Find edges: see `saredge.detect`. The result is lazy when the image is."""
        from saredge.api import detect

        return detect(self._data, **settings)
