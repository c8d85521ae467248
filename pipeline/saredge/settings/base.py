"""What every group of settings shares."""

from collections.abc import Mapping
from datetime import date
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from saredge.errors import InputError


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _items(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [value] if isinstance(value, int | date) else value


def _brief(value: Any) -> str:
    """A value's repr, or its type if that is long, as an array's would be."""
    text = repr(value)
    return text if len(text) < 200 and "\n" not in text else f"<{type(value).__name__}>"


AnyCase = BeforeValidator(_word)
"""Marks a choice that may be typed in any case, as in `dB`."""
CommaList = BeforeValidator(_items)
"""Marks a sequence that may be typed as one comma-separated text."""
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
"""Marks a sequence of texts whose brackets may be left out where there is one."""


class Group(BaseModel):
    """Settings with bounds and descriptions, from which flags and documentation are made."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @property
    def given(self) -> set[str]:
        """The names of the settings that were not left to their defaults."""
        return {name for name in self.model_fields_set if getattr(self, name) is not None}

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Check flags, keywords or TOML keys. A fault is an `InputError` of one line."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            faults = (cls._describe(fault) for fault in error.errors())
            raise InputError("; ".join(faults)) from None

    @classmethod
    def _describe(cls, fault: Mapping[str, Any]) -> str:
        message = str(fault["msg"]).removeprefix("Value error, ")
        if not fault["loc"]:
            return message
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            close = get_close_matches(name, cls.model_fields, n=1)
            return f"unknown setting {name!r}" + (f": did you mean {close[0]!r}?" if close else "")
        if fault["type"] == "missing":
            return f"{name} is missing"
        return f"{name} = {_brief(fault['input'])}: {message[0].lower()}{message[1:]}"
