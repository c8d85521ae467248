"""From edge pixels to polylines.

In reading order: `joining`, `skeleton`, `tracing`, `subpixel`, `simplify`.
"""
