"""Outputs that can be resumed, and replaced safely, on disk or in object storage."""
