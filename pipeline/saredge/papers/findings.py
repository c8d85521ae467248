"""What an experiment gives: tables of means, and the images of its first draw."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from numpy.typing import NDArray


@dataclass
class Table:
    """The mean of the values that were added to each cell."""

    title: str
    axis: str | None = None
    """What the columns measure, if the rows are to be drawn as curves."""
    digits: int = 3
    cells: dict[str, dict[str, list[float]]] = field(default_factory=dict)

    def add(self, row: str, values: Mapping[Any, float | None]) -> None:
        """Add one draw's values, by column. A measure that has no value counts as 0."""
        for column, value in values.items():
            self.cells.setdefault(row, defaultdict(list))[str(column)].append(value or 0.0)

    @property
    def means(self) -> dict[str, dict[str, float]]:
        return {name: {k: fmean(v) for k, v in row.items()} for name, row in self.cells.items()}

    def __str__(self) -> str:
        rows = self.means
        columns = list(next(iter(rows.values())))
        lines = [[self.axis or "", *columns], ["---"] * (1 + len(columns))]
        for name, row in rows.items():
            lines.append([name, *(f"{row[key]:.{self.digits}f}" for key in columns)])
        return f"{self.title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


@dataclass
class Findings:
    title: str
    tables: list[Table]
    panels: dict[str, dict[str, NDArray[Any]]] = field(default_factory=dict)

    def show(self, row: str, column: str, image: NDArray[Any]) -> None:
        """Keep the first image that comes for each place in the figure."""
        self.panels.setdefault(row, {}).setdefault(column, image)

    def __str__(self) -> str:
        return "\n\n".join([f"# {self.title}", *map(str, self.tables)])
