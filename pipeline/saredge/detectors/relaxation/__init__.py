"""Alves and Mascarenhas's quadruplet tests with relaxation.

In reading order: `detector`, `inputs`, `model`, `loose_ends`.
"""
