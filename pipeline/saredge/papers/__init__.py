"""The experiments of Haralick and Lee, and of Alves and Mascarenhas.

In reading order: `experiments`, `images`, `trials`, `bars`, `context`, `coherence`, `relaxation`,
`findings`, `figures`.
"""

from saredge.papers.experiments import rerun

__all__ = ["rerun"]
