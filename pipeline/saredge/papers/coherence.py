"""Haralick and Lee, section 4.1: the evaluator's scores of three operators as noise falls."""

import math

from saredge.papers import images
from saredge.papers.findings import Findings, Table
from saredge.papers.trials import Contender, most_coherent, sweep

SNRS = (1, 2, 5, 10, 20, 50, 100)
CONTRAST = 25
OPERATORS = {
    "Sobel": Contender({"method": "sobel", "scale": 0.5, "thin": False}),
    "Kirsch": Contender({"method": "kirsch", "scale": 0.5, "thin": False}),
    "Nevatia": Contender({"method": "nevatia", "scale": 0.5}),
}
MEASURES = {
    "paper_score": "Coherence (equation 60)",
    "location": "Location accuracy",
    "score": "saredge's score",
    "f": "F against the truth",
}


def vertical(draws: int) -> Findings:
    return _compare("Vertical edge: figures 3, 5 and 7 to 10", images.vertical_edge(), draws)


def rings(draws: int) -> Findings:
    return _compare("Rings: figures 4, 6 to 9 and 11", images.rings(), draws)


def _compare(title: str, pattern: images.KnownImage, draws: int) -> Findings:
    tables = {measure: Table(name, "SNR") for measure, name in MEASURES.items()}
    findings = Findings(title, [*tables.values()])
    for snr in SNRS:
        for image in pattern.noisy(CONTRAST / math.sqrt(snr), draws):
            findings.show("image", f"SNR {snr}", image)
            for name, operator in OPERATORS.items():
                best = most_coherent(sweep(operator, image, pattern.truth))
                findings.show(name, f"SNR {snr}", best.edges)
                for measure, table in tables.items():
                    table.add(name, {snr: getattr(best.measures, measure)})
    return findings
