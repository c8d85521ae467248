"""Haralick and Lee's context detector, and its sources of evidence."""
