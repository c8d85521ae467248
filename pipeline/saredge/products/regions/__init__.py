"""Closed regions, from the learned evidence and the speckle's statistics.

In reading order: `segmenter` (one tile), `graph` (the regions of all tiles as one graph),
`merging` (the steps that need the whole graph) and `labelling` (the run, on the engine).
"""
