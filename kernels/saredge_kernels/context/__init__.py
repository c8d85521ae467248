"""The U and L recursions, and the network's input and output.

In reading order: `paths`, `network_input`, `network_output`.
"""
