"""Runs a function on every tile, on threads or a cluster. It knows no format and no method.

In reading order: `sources` (what tiles read) with `rereading`, `patches` (how tiles are grouped),
`overlap` (a patch's Dask graph), `tiles` (`map_tiles`, which every product calls), `work` (a
detector on one tile), `chains` (the U and L recursions), `checkpoints`, `resumable` and `lazy` (a
whole detection), `plan` (the tile size) and `pools`.
"""
