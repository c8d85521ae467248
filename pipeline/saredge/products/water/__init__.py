"""Water: the dark, smooth regions, dissolved.

In reading order: `classify` (which regions are water) and `bodies` (their labels and area).
"""
