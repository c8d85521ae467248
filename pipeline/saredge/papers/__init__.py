"""The experiments of Haralick and Lee, and of Alves and Mascarenhas."""

from saredge.papers.experiments import rerun

__all__ = ["rerun"]
