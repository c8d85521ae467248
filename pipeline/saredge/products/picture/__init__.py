"""Pictures of edges, regions, water and vectors over the backscatter.

In reading order: `features`, `subject`, `frame`, `colours`, `overview`, `drawing`, `outlines`,
`plot`.
"""

from saredge.products.picture.plot import plot

__all__ = ["plot"]
