"""From a map of edges to closed regions.

In reading order: `basins` (the watershed), `graph` (which regions touch), `merging`, and `runs`
(a tile's labels as runs, with their sums).
"""
