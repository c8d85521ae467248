"""The accuracy of regions and of water, with no setting given, beside that of the usual tools.

python -m benchmarks.regions DATA [--only regions|water|simulated]
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from benchmarks.scored import SETS, print_table
from harness import waters
from harness.regions import (
    PEERS,
    load_regions,
    load_shores,
    otsu,
    quality_by_set,
    regions_of,
    water_of,
    water_scores,
)


def regions(data: Path) -> None:
    rows = {"saredge": quality_by_set(regions_of, load_regions(data))}
    for name, scores in PEERS.items():
        rows[f"{name}, tuned"] = dict(zip(SETS, scores, strict=True)) | {"mean": np.mean(scores)}
    print_table("panoptic quality", rows)


def water(data: Path) -> None:
    rows = {}
    for shore in load_shores(data):
        ours = water_scores(water_of(shore.path), shore.mask, shore.tolerance)
        theirs = water_scores(otsu(shore), shore.mask, shore.tolerance)
        rows[shore.path.stem] = ours | {f"Otsu's {key}": value for key, value in theirs.items()}
    columns = next(iter(rows.values()))
    rows["mean"] = {key: np.mean([row[key] for row in rows.values()]) for key in columns}
    print_table("water", rows)


def simulated(_: Path) -> None:
    """Five scenes of each kind, none of which served to choose a constant."""
    for title, kinds in ("IoU", waters.WET), ("% water", waters.DRY):
        rows = {}
        for name, draw in kinds.items():
            scenes = (draw(np.random.default_rng(seed)) for seed in range(200, 205))
            pairs = [(water_of(image, units="intensity"), wet) for image, wet in scenes]
            scores = [
                water_scores(found, wet)["IoU"] if wet.any() else 100 * found.mean()
                for found, wet in pairs
            ]
            rows[name] = {"least": min(scores), "mean": np.mean(scores), "most": max(scores)}
        print_table(title, rows, 2)


def main() -> None:
    parts = {part.__name__: part for part in (regions, water, simulated)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
