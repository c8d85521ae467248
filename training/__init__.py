"""Trains the network of the learned evidence, on simulated scenes only."""
