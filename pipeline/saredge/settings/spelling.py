"""Rewrites the flags in a message as the keywords that a Python caller would type."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, get_args

_FLAG = re.compile(
    r"""(?P<command>'saredge [^']*')"""
    r"""|(?P<example>as in )?(?<![^\s(])--(?P<name>[a-z][a-z-]*)(?![\w./-]*[\w/])"""
    r"""(?: (?P<value>'[^']*'|[^\s;)]*[^\s;).,:]))?"""
)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def as_keywords(message: str, kinds: Mapping[str, Any]) -> str:
    """Turn `--units db` into `units='db'`, given each keyword's type. Other flags stay."""

    def spelled(match: re.Match[str]) -> str:
        name, word = (match["name"] or "").replace("-", "_"), match["value"] or ""
        if name not in kinds:
            return match[0]
        start, rest = f"{match['example'] or ''}{name}=", f" {word}" if word else ""
        if kinds[name] is bool:
            return f"{start}True{rest}"
        if _NUMBER.fullmatch(word):
            return start + word
        if word and (match["example"] or word[0].isdecimal() or word in _choices(kinds[name])):
            with suppress(ValueError):
                (word,) = shlex.split(word)
            return start + repr(word)
        return start + rest

    return _FLAG.sub(spelled, message)


def _choices(kind: Any) -> set[str]:
    """The texts that a type's literals allow."""
    return {kind} if isinstance(kind, str) else set().union(*map(_choices, get_args(kind)))
