"""Measures of an edge map."""
