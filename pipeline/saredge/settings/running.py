"""Settings of the running."""

from saredge.settings.base import Group


class RunSettings(Group):
    """running"""
