"""The scored scenes, and Markdown tables of the scores."""

from harness.scored import SETS, Sets, edges_of, f_by_set, load, simulated

__all__ = ["SETS", "Sets", "edges_of", "f_by_set", "load", "print_table", "simulated", "table"]


def print_table(title: str, rows: dict[str, dict[str, float]], digits: int = 3) -> None:
    print(table(title, rows, digits), end="\n\n", flush=True)


def table(title: str, rows: dict[str, dict[str, float]], digits: int = 3) -> str:
    """Markdown, with a column for each key of the first row."""
    columns = list(next(iter(rows.values())))
    lines = [[title, *columns], ["---"] * (1 + len(columns))]
    lines += [[name, *(f"{row[key]:.{digits}f}" for key in columns)] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
