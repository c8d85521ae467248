"""Writes saredge/settings/keywords.py from the models: `python tests/settings/keywords.py`."""

import subprocess
import sys
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

if __name__ == "__main__":
    sys.argv[0] = "saredge"  # as in the command, do not import the API, which needs this output

from saredge.settings import Settings, evaluation, products, regions
from saredge.settings.base import Group

FILE = Path(products.__file__).with_name("keywords.py")
HEAD = '''"""The settings as type checkers see them. tests/settings/keywords.py writes this file."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict
'''
CONVERTED = {
    "scheduler": "Any",
    "mask": "Any",
    "band": "Sequence[Any] | int | None",
    "date": "Any",
    "layers": "Sequence[str]",
}
"""Settings whose validators take more than they keep."""


def calls():
    """The raster products' settings, and each model whose name ends in Call."""
    models = vars(evaluation) | vars(products)
    return [
        Settings,
        regions.RegionSettings,
        regions.WaterSettings,
        *(model for name, model in models.items() if name.endswith("Call")),
    ]


def accepted(kind):
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return accepted(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(accepted, parts))
    if origin is Literal:
        return f"Literal{list(parts)}"
    if origin is tuple:
        item = accepted(parts[0])
        return f"Sequence[{item}]" + ("" if item == "str" else f" | {item} | str")
    return "None" if kind is NoneType else kind.__name__


def source():
    classes = {}
    for model in (each for call in calls() for each in call.__mro__[::-1]):
        if issubclass(model, Group) and model is not Group:
            bases = [base for base in model.__bases__[::-1] if base is not Group]
            inherited = {name for base in bases for name in base.model_fields}
            own = [
                f"    {name}: {CONVERTED.get(name) or accepted(field.annotation)}\n"
                for name, field in model.model_fields.items()
                if name not in inherited
            ]
            parents = ", ".join(base.__name__ for base in bases) or "TypedDict"
            head = f"class {model.__name__}({parents}, total=False):"
            classes[model] = f"{head}\n{''.join(own)}" if own else f"{head} ...\n"
    return "\n\n".join([HEAD, *classes.values()])


if __name__ == "__main__":
    FILE.write_text(source())
    subprocess.run([sys.executable, "-m", "ruff", "format", FILE], check=True)
