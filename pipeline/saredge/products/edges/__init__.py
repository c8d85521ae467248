"""Edge maps, in memory, lazy or stored.

In reading order: `tuning` (calibration), `stored`, `summary`, `arrays` and `convergence`.
"""
