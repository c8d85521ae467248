"""Settings of the relaxation."""

from saredge.settings.base import Group


class RelaxationSettings(Group):
    """relaxation method"""
