"""Random scenes of every kind, from which the network learns."""
