"""Haralick and Lee, table 1: edge pixels found exactly on noisy bars, with and without context."""

from statistics import fmean

from saredge.papers import images
from saredge.papers.findings import Findings, Table
from saredge.papers.trials import CONTEXT, ZERO_CROSSING, Contender, balanced, mask
from saredge_kernels.arrays import Doubles, Flags

NOISE = 40
WIDTHS = (5, 10, 20)
"""The paper does not say how wide its bars are."""
RADII = (0.3, 0.4, 0.5, 0.6, 0.8)


def compare(draws: int) -> Findings:
    hits = Table("P(found given true) = P(true given found), by the bars' width")
    errors = Table("P(found given false) = P(missed given true), by the bars' width")
    findings = Findings("Bars: table 1", [hits, errors])
    for width in WIDTHS:
        pattern, row = images.bars(width), f"width {width}"
        noisy = list(pattern.noisy(NOISE, draws))
        findings.show(row, "image", noisy[0])
        for name, choices in contenders().items():
            tried = [[matched(c, image, pattern.truth) for image in noisy] for c in choices]
            rates = [fmean(hit_rate(found, pattern.truth) for found in maps) for maps in tried]
            hits.add(name, {row: max(rates)})
            findings.show(row, name, tried[rates.index(max(rates))][0])
            least = min(fmean(_equal_error(c, x, pattern.truth) for x in noisy) for c in choices)
            errors.add(name, {row: least})
    return findings


def contenders() -> dict[str, list[Contender]]:
    """Each row's settings. Where there are several, the truth picks the best."""
    crossings = [ZERO_CROSSING.but(crossing_radius=radius) for radius in RADII]
    return {
        "context": [CONTEXT],
        "context switched off": [CONTEXT.but(context=False)],
        "zero crossing, tuned": crossings,
        "zero crossing, tuned and thinned": [each.but(thin=True) for each in crossings],
    }


def matched(contender: Contender, image: Doubles, truth: Flags) -> Flags:
    """The map with as many pixels as the truth, which makes the two probabilities equal."""
    level = balanced(contender, image, lambda found: found.sum() - truth.sum())
    return mask(contender.run(image, level))


def hit_rate(found: Flags, truth: Flags) -> float:
    """The lower of P(found | true) and P(true | found)."""
    return float((found & truth).sum() / max(found.sum(), truth.sum()))


def _equal_error(contender: Contender, image: Doubles, truth: Flags) -> float:
    """Where no threshold makes false alarms as likely as misses, the greater of the two."""
    level = balanced(contender, image, lambda found: found[~truth].mean() + found[truth].mean() - 1)
    found = mask(contender.run(image, level))
    return float(max(found[~truth].mean(), 1 - found[truth].mean()))
