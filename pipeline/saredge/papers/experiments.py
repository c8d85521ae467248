"""Runs the experiments, and writes a page of tables and a figure for each."""

from collections.abc import Callable, Iterator
from os import PathLike

from saredge.papers import bars, coherence, context, relaxation
from saredge.papers.figures import draw
from saredge.papers.findings import Findings
from saredge.products.picture.drawing import save
from saredge.settings.products import Experiment, PaperSettings
from saredge.storage.atomic import MARK, marked, publishing, refuse_loss
from saredge.storage.location import Location

EXPERIMENTS: dict[Experiment, Callable[[int], Findings]] = {
    "vertical": coherence.vertical,
    "rings": coherence.rings,
    "bars": bars.compare,
    "noise": context.noise_sweep,
    "power": context.power_sweep,
    "signal": context.signal_dependent,
    "disc": relaxation.disc,
    "sar": relaxation.sar,
}
"""Each takes the number of noise draws to average."""


def rerun(folder: str | PathLike[str], settings: PaperSettings) -> Iterator[str]:
    """Write NAME.md and NAME.png for each experiment, and give its tables as it ends."""
    place = Location.parse(folder)
    files = {name: (place / f"{name}.md", place / f"{name}.png") for name in settings.only}
    for pair in files.values():
        for file in pair:
            refuse_loss(file, marked, settings.overwrite)
    for name, (page, picture) in files.items():
        with (
            publishing(page, marked, overwrite=settings.overwrite) as text,
            publishing(picture, marked, overwrite=settings.overwrite) as image,
        ):
            findings = EXPERIMENTS[name](settings.draws)
            save(draw(findings), image)
            parts = f"<!-- {MARK} -->", findings, f"![]({picture.name})\n"
            text.write_text("\n\n".join(map(str, parts)), encoding="utf-8")
        yield f"{findings}\n\n{page}\n{picture}\n"
