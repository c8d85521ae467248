"""From edge pixels to polylines."""
