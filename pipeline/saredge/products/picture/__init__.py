"""Pictures of edges over the backscatter."""

from saredge.products.picture.plot import plot

__all__ = ["plot"]
