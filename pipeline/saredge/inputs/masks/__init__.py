"""Areas that limit the work: polygons and rasters."""
