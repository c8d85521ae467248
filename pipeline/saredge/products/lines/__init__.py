"""Edge maps as polylines."""

from saredge.products.lines.trace import lines

__all__ = ["lines"]
