"""What the tests and the benchmarks share, so that neither imports the other.

- `scored`: scenes with known boundaries, and a detector's F on them
- `regions`, `waters`: the scores of regions and of water, and simulated water
- `peers`: Canny at its best on those scenes
- `learned`, `relaxation`, `tuning`: measurements of those parts
- `clusters`: real Dask clusters on loopback
- `kills`: runs of the command that can be killed at a chosen moment
"""
