"""Draws an experiment: its images above, and its curves below."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from saredge.papers.findings import Findings, Table

_WIDTH, _CHART_HEIGHT = 14.0, 3.4


def draw(findings: Findings) -> Figure:
    charts = [table for table in findings.tables if table.axis]
    rows = list(findings.panels.values())
    height, width = next(iter(rows[0].values())).shape
    heights = [_WIDTH / len(rows[0]) * height / width * len(rows) + 0.3, _CHART_HEIGHT]
    heights = heights[: 1 + bool(charts)]
    figure = Figure((_WIDTH, sum(heights) + 0.4), layout="constrained")
    figure.suptitle(findings.title)
    places = figure.add_gridspec(len(heights), height_ratios=heights)
    _panels(figure.add_subfigure(places[0]), findings.panels)
    if charts:
        grid = figure.add_subfigure(places[1]).subplots(1, len(charts), squeeze=False)
        for axes, table in zip(grid[0], charts, strict=True):
            _curves(axes, table)
    return figure


def _panels(figure: SubFigure, panels: dict[str, dict[str, NDArray[Any]]]) -> None:
    """Edge maps are black on white. Other images share one grey scale."""
    columns = list(next(iter(panels.values())))
    greys = [x.ravel() for row in panels.values() for x in row.values() if x.dtype != bool]
    low, high = np.percentile(np.concatenate(greys), [1, 99]) if greys else (0, 1)
    grid = figure.subplots(len(panels), len(columns), squeeze=False)
    for line, (name, row) in zip(grid, panels.items(), strict=True):
        line[0].set_ylabel(name)
        for axes, image in zip(line, row.values(), strict=True):
            shown = np.where(image, low, high) if image.dtype == bool else image
            axes.imshow(shown, cmap="gray", vmin=low, vmax=high)
            axes.set(xticks=[], yticks=[])
    for axes, name in zip(grid[0], columns, strict=True):
        axes.set_title(name, fontsize=10)


def _curves(axes: Axes, table: Table) -> None:
    for name, row in table.means.items():
        axes.plot(list(row), list(row.values()), marker="o", markersize=3, label=name)
    axes.set_title(table.title, fontsize=10)
    axes.set(xlabel=table.axis)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend(fontsize=9)
