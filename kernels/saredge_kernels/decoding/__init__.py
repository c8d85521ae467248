"""From stored values and mask polygons to power and nodata.

In reading order: `power`, `fringes`, `negatives`, `scanlines`.
"""
