"""Keeps secrets out of logs, errors, reports and metadata."""

import os
import re

HIDDEN = "***"
_SECRET_NAME = re.compile(r"SECRET|TOKEN|PASSWORD|PASSWD|USERPWD|ACCESS_KEY|API_KEY", re.IGNORECASE)
_SHORTEST_SECRET = 8
_USER = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=://)[^/\s:]+:[^\s@]+(?=@)")
_QUERY = re.compile(r"""(://[^\s?]*\?)[^\s'"]*=[^\s'"]*""")


def redact(text: str) -> str:
    """The text without URLs' passwords and queries, or the environment's keys and tokens."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name) and not _is_path(name):
            text = text.replace(value, HIDDEN)
    return _QUERY.sub(rf"\1{HIDDEN}", _USER.sub(HIDDEN, text))


def _is_path(name: str) -> bool:
    return name.upper().endswith(("_FILE", "_PATH", "_DIR"))
