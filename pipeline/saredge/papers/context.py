"""Haralick and Lee, section 4.2: the context detector on a range image."""

from saredge.papers import images
from saredge.papers.findings import Findings, Table
from saredge.papers.trials import (
    CONTEXT,
    ZERO_CROSSING,
    Contender,
    judged,
    mask,
    most_coherent,
    sweep,
)
from saredge.products.evaluation.report import Evaluation
from saredge_kernels.arrays import Doubles, Flags

DEVIATIONS = (10, 20, 30, 40, 50)
POWERS = (0.3, 0.5, 1, 1.5, 2, 3, 4, 5)
RIVALS = {
    "zero crossing, tuned": [ZERO_CROSSING.but(crossing_radius=r) for r in (0.5, 0.75, 1)],
    "context switched off": [CONTEXT.but(context=False)],
    "context": [CONTEXT],
    "context, saredge's facets": [Contender({"evidence": "facet"})],
}


def noise_sweep(draws: int) -> Findings:
    pattern, tables = images.objects(), dict[str, Table]()
    findings = Findings("Range image under rising noise: figures 12, 14 and 15", [])
    for deviation in DEVIATIONS:
        for image in pattern.noisy(deviation, draws):
            findings.show("image", f"deviation {deviation}", image)
            for name, rival in RIVALS.items():
                edges, scores = _outcome(rival, image, pattern.truth)
                findings.show(name, f"deviation {deviation}", edges)
                for title, score in scores.items():
                    table = tables.setdefault(title, Table(title, "noise deviation"))
                    table.add(name, {deviation: score})
    findings.tables.extend(tables.values())
    return findings


def power_sweep(draws: int) -> Findings:
    """As in the paper, every power runs at the threshold that was chosen for a power of 1."""
    pattern = images.objects()
    scores, counts = Table("Scores", "power"), Table("Edge pixels", "power", 0)
    findings = Findings("Powers of the consistency function: figure 16", [scores, counts])
    for image in pattern.noisy(30, draws):
        level = most_coherent(sweep(CONTEXT, image, pattern.truth)).level
        for power in POWERS:
            result = CONTEXT.but(power=power).run(image, level)
            measures = judged(result, image, pattern.truth)
            findings.show("context", f"power {power}", mask(result))
            counts.add("found", {power: measures.edge_pixels})
            counts.add("true", {power: float(pattern.truth.sum())})
            for title, score in (_scores(measures) | {"Thinness": measures.thinness}).items():
                scores.add(title, {power: score})
    return findings


def signal_dependent(draws: int) -> Findings:
    pattern, table = images.objects(), Table("Noise of deviation f/5 + 10")
    findings = Findings("Range image under signal-dependent noise: figure 17", [table])
    for image in pattern.noisy(pattern.clean / 5 + 10, draws):
        findings.show("", "image", image)
        for name, rival in RIVALS.items():
            edges, scores = _outcome(rival, image, pattern.truth)
            findings.show("", name, edges)
            table.add(name, scores)
    return findings


def _outcome(
    rival: list[Contender], image: Doubles, truth: Flags
) -> tuple[Flags, dict[str, float]]:
    """The most coherent map and its scores, with the best F of any setting tried."""
    trials = [trial for choice in rival for trial in sweep(choice, image, truth)]
    best = most_coherent(trials)
    most = max(trial.measures.f or 0 for trial in trials)
    return best.edges, _scores(best.measures) | {"Best F": most}


def _scores(measures: Evaluation) -> dict[str, float]:
    return {
        "Coherence (equation 60)": measures.paper_score,
        "Continuity": measures.continuity,
        "F": measures.f or 0,
    }
