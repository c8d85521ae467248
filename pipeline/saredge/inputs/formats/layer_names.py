"""Tells backscatter from the layers that products keep beside it, by their names."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import and_

PART = re.compile(r"(?<![a-z0-9])(i|q|re|im|real|imag|imaginary)(?![a-z0-9])", re.IGNORECASE)
"""In the name of the real or imaginary part of a complex image."""

_POLARISATION = r"(?<![a-z])([hvrl][hv])\1?(?![a-z])"
_BACKSCATTER = re.compile(
    rf"{_POLARISATION}|sigma|gamma|beta|backscatter|intensity|amplitude|\b[ct](11|22|33)\b"
)
_LAYER = re.compile(
    r"(?<![a-z])(?:angle|incidence|linci|mask|msk|qa|layover|shadow|ls map|conditions|quality"
    r"|metadata|latitude|longitude|elevation|slope|number of looks|rtc anf|factor|phase|coh"
    r"|coherence|degrees?|radians?"
    # Cross products of a covariance matrix:
    r"|hhhv|hhvh|hhvv|hvvh|hvvv|vhvv|vvvh|[ct](?:12|13|14|23|24|34) (?:re|im|real|imag)"
    # Not in a name such as study_area_VV:
    r"|(?:area|dem|inc|lat|lon|rgb)(?!.*(?<![a-z])[hv][hv](?![a-z])))(?![a-z])"
)
_PALSAR_LAYER = re.compile(r"\b(?:lin|date|epoch)\b(?! \d(?!\d{3} \d\d \d\d))")
"""Not in date_2 or VV_lin. In a cube, a band's name may be followed by its date."""
_EVERYDAY = {
    "area",
    "conditions",
    "date",
    "epoch",
    "lat",
    "lin",
    "lon",
    "phase",
    "quality",
    "slope",
}
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def auxiliary(names: Sequence[str], *, files: bool = False) -> list[bool]:
    """Which names tell of something other than backscatter. Words that all share do not count.

    People name files freely, so everyday words count there only beside a name such as scene_VV.
    """
    found = [Counter(_layer_words(_words(name))) for name in names]
    shared = reduce(and_, found)
    ignored = _EVERYDAY if files and not any(map(is_backscatter, names)) else set()
    return [bool((words - shared).keys() - ignored) for words in found]


def is_backscatter(name: str) -> bool:
    """Whether a name holds a polarisation, a word such as sigma, or a complex part."""
    return bool(_BACKSCATTER.search(words := _words(name)) or PART.search(words))


def polarisation(name: str) -> str:
    """The last polarisation in a name, such as VH, or nothing."""
    return "".join(re.findall(_POLARISATION, _words(name))[-1:]).upper()


def stem(name: str) -> tuple[str, ...]:
    """A name's words, bar its polarisation and complex part."""
    return tuple(re.sub(_POLARISATION, "", PART.sub("", _words(name))).split())


def _layer_words(words: str) -> list[str]:
    doubtful = [] if _BACKSCATTER.search(words) else _PALSAR_LAYER.findall(words)
    return [*_LAYER.findall(words), *doubtful]


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", _HUMP.sub(" ", name).lower())
