"""Products that turn an image into layers on its grid, whether stored, in memory or lazy.

In reading order: `kinds` (what differs between them), `stored` and `stacked` with the `storing`
that they share, `arrays` and `summary`.
"""
