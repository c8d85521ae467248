"""Edge maps as polylines."""

from saredge.vector.job import lines

__all__ = ["lines"]
