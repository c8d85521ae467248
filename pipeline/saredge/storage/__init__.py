"""Paths and buckets: reading, writing whole or not at all, and locking.

In reading order: `location`, `s3` with `aws`, `atomic` with `seals`, `lock` and `redaction`.
"""
