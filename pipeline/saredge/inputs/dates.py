"""Finds the time of acquisition in a file's name or tags."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath
from typing import Any

import numpy as np

PASS = np.timedelta64(10, "m")
"""Frames this close in time come from one pass of a satellite."""
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ISO = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<dash>[-_.]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)"
    r"(?:[T _-]?(?P<hour>\d\d)[:-]?(?P<minute>\d\d)[:-]?(?P<second>\d\d))?(?!\d)",
    re.IGNORECASE,
)
_SNAP = re.compile(
    rf"(?<!\d)(?P<day>\d\d)-?(?P<month>{'|'.join(_MONTHS)})-?(?P<year>(?:19|20)\d\d)(?!\d)",
    re.IGNORECASE,
)
_TAGS = (
    "acquisition_start_time",
    "zero_doppler_start_time",
    "acquisition_date",
    "time_coverage_start",
    "start_datetime",
    "start_time",
    "datetime",
    "date",
    "time",
)
"""Not TIFFTAG_DATETIME, which says when the file was written."""


def date_in(text: str) -> np.datetime64 | None:
    """The first date in a text, as in 20211119T053012, 2021-11-19 or 19Nov2021."""
    for match in (*_ISO.finditer(text), *_SNAP.finditer(text)):
        parts = match.groupdict()
        month = parts["month"].lower()
        number = int(month) if month.isdecimal() else _MONTHS.index(month) + 1
        clock = [int(parts.get(name) or 0) for name in ("hour", "minute", "second")]
        with suppress(ValueError):
            moment = datetime(int(parts["year"]), number, int(parts["day"]))
            with suppress(ValueError):  # six digits that are no time of day, such as an orbit
                moment = moment.replace(hour=clock[0], minute=clock[1], second=clock[2])
            return np.datetime64(moment, "ns")
    return None


def date_of_file(name: str, tags: Mapping[str, Any]) -> np.datetime64 | None:
    """The date in a file's name, else in its tags, else in the name of its folder."""
    path, known = PurePath(name), {str(key).lower(): value for key, value in tags.items()}
    texts = (path.name, *(str(known[tag]) for tag in _TAGS if tag in known), path.parent.name)
    return next((date for date in map(date_in, texts) if date is not None), None)


def passes(times: Iterable[np.datetime64]) -> dict[np.datetime64, np.datetime64]:
    """For each time, the first of its pass."""
    starts: dict[np.datetime64, np.datetime64] = {}
    start = None
    for time in sorted(times):
        if start is None or time - start > PASS:
            start = time
        starts[time] = start
    return starts
