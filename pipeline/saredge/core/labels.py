"""The text that stands for one step of a stack, such as a date, in records and for users."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from saredge.errors import InputError


def label_of(value: Any) -> str:
    """A date in ISO form, as short as it can be without loss. Any other value as it prints."""
    return str(np.datetime_as_string(value, "auto") if isinstance(value, np.datetime64) else value)


def find_label(labels: Sequence[str], wanted: str) -> int:
    """The place of the label that is `wanted`, or of the only one that falls on that day."""
    if wanted in labels:
        return labels.index(wanted)
    digits = _digits(wanted)
    found = [
        n for n, label in enumerate(labels) if _digits(label).ljust(24, "0").startswith(digits)
    ]
    if len(found) == 1 and len(digits) >= 6:
        return found[0]
    if len(found) > 1 and len(digits) >= 6:
        raise InputError(f"--date {wanted} could be {span([labels[n] for n in found])}")
    raise InputError(f"--date {wanted} is not in the stack, which holds {span(labels)}")


def span(labels: Sequence[str]) -> str:
    """A few labels, or the ends of many."""
    return ", ".join(labels if len(labels) <= 6 else [*labels[:3], "...", *labels[-2:]])


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))
