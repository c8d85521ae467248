"""Chooses the backscatter among the variables of a container."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

from saredge.errors import InputError
from saredge.inputs.formats.layer_names import auxiliary, is_backscatter, stem
from saredge.inputs.formats.source import choose_variables, largest, listed


@dataclass
class BackscatterChoice:
    """Chooses the variables of each container, and remembers those that it passed over."""

    patterns: Sequence[str] | None
    left_out: list[str] = field(default_factory=list)

    def __call__(self, container: str, sizes: Mapping[str, int]) -> Sequence[str]:
        if self.patterns or not sizes:
            return choose_variables(self.patterns)(container, sizes)
        aside = set(compress(sizes, auxiliary(list(sizes))))
        large = largest(sizes)
        named = {n: size for n, size in sizes.items() if n not in aside and is_backscatter(n)}
        names = [name for name in large if name not in aside] or largest(named)
        if not names and len(large) > 1:
            raise InputError(
                f"no variable of {container} has the name of backscatter ({listed(large)}): "
                "if one holds it all the same, name it with --variable"
            )
        names = names or large
        first, *others = _images(names, sizes)
        if others:
            raise InputError(
                f"several variables of {container} could be the image: {listed(names)}; choose, "
                f"as in --variable {shlex.quote(','.join(first))} (several are fused)"
            )
        self.left_out += sorted({*large, *named} - {*first})
        return first


def _images(names: Sequence[str], sizes: Mapping[str, int]) -> list[list[str]]:
    """Names that differ only in polarisation or complex part, grouped; the likeliest first."""
    groups = defaultdict(list)
    for name in names:
        groups[sizes[name], stem(name)].append(name)
    return sorted(groups.values(), key=lambda group: not is_backscatter(group[0]))
