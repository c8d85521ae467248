"""Flags made from settings models."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from saredge.settings.base import Group


def add_flags(parser: ArgumentParser, *groups: type[Group]) -> None:
    """Give each setting a flag. The flags keep their text: the model does all the checking."""
    for group in groups:
        section = parser.add_argument_group(group.__doc__)
        for name, field in group.model_fields.items():
            flag = "--" + name.replace("_", "-")
            section.add_argument(flag, default=SUPPRESS, help=_help(field), **_form(field))


def given(arguments: Namespace, *groups: type[Group]) -> dict[str, Any]:
    """The groups' settings that were typed on the command line."""
    names = {name for group in groups for name in group.model_fields}
    return {name: value for name, value in vars(arguments).items() if name in names}


def _form(field: FieldInfo) -> dict[str, Any]:
    if field.annotation is bool:
        return {"action": BooleanOptionalAction}
    choices = ("," if get_origin(field.annotation) is tuple else "|").join(
        _choices(field.annotation)
    )
    return {"metavar": choices} if choices else {}


def _choices(annotation: Any) -> Iterable[str]:
    if get_origin(annotation) is Literal:
        return map(str, get_args(annotation))
    return (choice for part in get_args(annotation) for choice in _choices(part))


def _help(field: FieldInfo) -> str:
    default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
    shown = "" if default is None or isinstance(default, bool) else f" (default: {default})"
    return f"{field.description}{shown}".replace("%", "%%")
