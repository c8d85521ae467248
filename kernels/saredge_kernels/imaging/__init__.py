"""Filters, gradients, ridges and the packing of layers."""
