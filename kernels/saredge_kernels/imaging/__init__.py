"""Filters, gradients, ridges and the packing of layers.

In reading order: `halving`, `filters`, `noise`, `blend`, `cubic`, `fusion`, `ridges`, `packing`,
`steps`.
"""
