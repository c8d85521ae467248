"""Alves and Mascarenhas, section 4: the local tests and three relaxations of their labels."""

from collections.abc import Iterable
from typing import Any, get_args

import numpy as np
from scipy import ndimage

from saredge.api import convergence, detect
from saredge.papers import images
from saredge.papers.findings import Findings, Table
from saredge.papers.trials import mask
from saredge.products.evaluation.truth import match
from saredge.settings.relaxation import Scheme
from saredge_kernels.arrays import Doubles, Flags

PAPER = {"method": "relaxation", "quadruplets": "pixels", "units": "linear", "noise_rho": 0}
PAPER |= {"rho": 0.96, "delta": 7, "noise_variance": 4}
TABLE_1 = PAPER | {"iterations": 13, "k": 2e6, "signal_variance": 20.2}
TABLE_2 = PAPER | {"iterations": 15, "k": 1e6, "k_straight": 5e5, "signal_variance": 5.95 * 4}


def disc(draws: int) -> Findings:
    pattern = images.disc()
    scenes = [(image, pattern.truth) for image in pattern.noisy(2, draws)]
    return _compare("Disc: table 1 and figures 5 to 9", scenes, TABLE_1)


def sar(draws: int) -> Findings:
    scenes = [images.shore(seed) for seed in range(draws)]
    return _compare("Simulated 4-look SAR: table 2 and figures 10 to 14", scenes, TABLE_2)


def _compare(
    title: str, scenes: Iterable[tuple[Doubles, Flags]], settings: dict[str, Any]
) -> Findings:
    quality = Table(f"After {settings['iterations']} iterations")
    pieces = Table("Connected pieces", digits=1)
    curves = {
        "changed": Table("Blocks whose label changed", "iteration", 1),
        "entropy": Table("Mean entropy of the labels, in bits", "iteration"),
    }
    findings = Findings(title, [quality, pieces, *curves.values()])
    for image, truth in scenes:
        findings.show("", "image", image)
        for scheme in get_args(Scheme):
            found = mask(detect(image, relaxation=scheme, **settings))
            findings.show("", scheme, found)
            quality.add(scheme, {"F": match(found, truth, 1.5).f})
            pieces.add(scheme, _pieces(found))
            if scheme != "none":
                history = convergence(image, relaxation=scheme, **settings)
                for name, table in curves.items():
                    table.add(scheme, dict(enumerate(history[name].values[1:].tolist(), 1)))
    return findings


def _pieces(found: Flags) -> dict[str, float]:
    sizes = np.bincount(ndimage.label(found, np.ones((3, 3)))[0].ravel())[1:]
    return {"all": len(sizes), "of 1 or 2 pixels": int((sizes <= 2).sum())}
