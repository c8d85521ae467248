"""Regions and water as polygons, and the shore as lines.

In reading order: `paths`, `outlines` (a tile's part), `assembly` (the strips' part), `shapes`,
`features`, `trace` (the Python functions) and `output` (the file that a stored run ends in).
"""
