"""From edge pixels to polylines, and from labels to rings.

In reading order: `joining`, `skeleton`, `tracing`, `subpixel`, `simplify`; then `borders`,
`crossings`, `arcs`, `rings`.
"""
