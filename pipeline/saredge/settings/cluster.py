"""Settings of the cluster."""

from saredge.settings.base import Group


class ClusterSettings(Group):
    """cluster"""
