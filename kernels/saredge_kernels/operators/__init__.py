"""The classical operators."""
