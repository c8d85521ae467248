"""Pictures of edges over the backscatter."""

from saredge.plotting.job import plot

__all__ = ["plot"]
