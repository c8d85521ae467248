"""Paths and buckets: reading, writing whole or not at all, and locking."""
