"""From stored values to power and nodata."""
