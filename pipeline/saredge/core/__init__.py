"""What every part shares: boxes, scenes, sample windows, layers and the detector protocol."""
