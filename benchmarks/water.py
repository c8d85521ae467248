"""Edges against the published water masks of real scenes.

python -m benchmarks.water DATA
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np

import saredge
from benchmarks.scored import print_table
from harness.regions import load_shores
from harness.shores import edge_scores


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    shores = list(load_shores(parser.parse_args().data))
    for evidence in "learned", "facet":
        rows = {}
        for shore in shores:
            result = saredge.detect(shore.path, evidence=evidence, layers="edges")
            rows[shore.path.stem] = edge_scores(result.edges.values == 1, shore)
        columns = next(iter(rows.values()))
        rows["mean"] = {key: np.mean([row[key] for row in rows.values()]) for key in columns}
        print_table(evidence, rows)


if __name__ == "__main__":
    main()
