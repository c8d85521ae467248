"""Batches: many scenes from one job file, each with its own outputs.

In reading order: `runner`, `discovery`, `steps`, `workers` and `report`.
"""
