"""Outputs that can be resumed, and replaced safely, on disk or in object storage.

In reading order: `targets` (the kinds of output), `zarr_group` (metadata and chunks), `checkpoints`
and `records` (what a run has done), `provenance` (how a result was made), `integrity` (whether it
is still whole), `stacks` (outputs that gain dates), `cog` and
`status`.
"""
