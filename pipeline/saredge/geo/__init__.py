"""Where an image's pixels lie: grids, read from inputs and written to outputs."""
