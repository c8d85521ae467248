"""One model gives the flags, the keywords and the TOML keys their names, defaults and checks."""

from typing import Any

from saredge.settings.cluster import ClusterSettings
from saredge.settings.context import ContextSettings
from saredge.settings.inputs import InputSettings
from saredge.settings.method import MethodSettings
from saredge.settings.operators import OperatorSettings
from saredge.settings.relaxation import RelaxationSettings
from saredge.settings.running import RunSettings

GROUPS = (
    MethodSettings,
    InputSettings,
    RunSettings,
    ClusterSettings,
    ContextSettings,
    RelaxationSettings,
    OperatorSettings,
)


class Settings(
    OperatorSettings,
    RelaxationSettings,
    ContextSettings,
    ClusterSettings,
    RunSettings,
    InputSettings,
    MethodSettings,
):
    """Everything that a detection can be told."""

    def decisive(self) -> dict[str, Any]:
        """The settings that can change a result, as JSON values."""
        incidental = {*RunSettings.model_fields, *ClusterSettings.model_fields, "run_in"}
        return self.model_dump(mode="json", exclude=incidental)
