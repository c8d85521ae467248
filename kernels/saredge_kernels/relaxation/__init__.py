"""Quadruplet tests and the relaxation of their labels."""
