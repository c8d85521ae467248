"""Runs tiles on threads or on a cluster."""
