"""The front end that the methods share: the log image, its noise, its gradients and ridges.

In reading order: `noise`, `surface`, `thinning`, `evidence`, `facet`.
"""
