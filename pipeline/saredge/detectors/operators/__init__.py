"""Classical operators, for comparison.

In reading order: `base`, `sobel`, `ratio`, `zero_crossing`, `compass`, `kirsch`, `nevatia`.
"""
