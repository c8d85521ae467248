"""The U and L recursions, and the network's input and output."""
