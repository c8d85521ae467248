"""How good an edge map is, with or without ground truth."""
