"""The speed and memory of every feature through every interface, beside the peers."""
