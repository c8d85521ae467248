"""Quadruplet tests and the relaxation of their labels.

In reading order: `labels`, `steps`, `polarity`, `quadruplets`, `support`, `iterate`,
`superposition`.
"""
