"""Batches: many scenes from one job file, each with its own outputs."""
