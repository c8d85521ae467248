"""The `.saredge` accessor of xarray objects."""

from typing import TYPE_CHECKING, Any

import xarray as xr

if TYPE_CHECKING:
    from saredge.products.evaluation.report import Evaluation


@xr.register_dataarray_accessor("saredge")  # type: ignore[no-untyped-call]
@xr.register_dataset_accessor("saredge")  # type: ignore[no-untyped-call]
class Accessor:
    """Forwards to the free functions, with the xarray object as first argument."""

    def __init__(self, data: xr.DataArray | xr.Dataset) -> None:
        self._data = data

    def detect(self, **settings: Any) -> xr.Dataset:
        """Find edges: see `saredge.detect`. The result is lazy when the image is."""
        from saredge.products.edges.arrays import detect

        return detect(self._data, **settings)

    def evaluate(self, image: Any = None, truth: Any = None, **settings: Any) -> "Evaluation":
        """Say how good this edge map is: see `saredge.evaluate`."""
        from saredge.products.evaluation.evaluate import evaluate

        return evaluate(self._data, image, truth, **settings)
